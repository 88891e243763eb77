#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Unpacks the headers of Debian's kernel for arm64, once, and prints a directory with build/ to
# cross-compile modules against.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"
# shellcheck source=selftests/provision/archives.sh
. "$TOP/selftests/provision/archives.sh"

series=${1:?usage: arm64-headers.sh SERIES}
native=linux-headers-$series-amd64
version=$(candidate_version "$native")
dir=$CACHE/arm64-$series-$(echo "$version" | fingerprint)

# Only the archive that has the native package, since the lists of all would outweigh the headers.
native_source() {
	apt-cache madison "$native" | awk -v version="$version" -v keyring="$KEYRING" '
		$3 == version && !found++ { sub("/", " ", $6); print "deb [signed-by=" keyring "]", $5, $6 }'
}

# Kbuild's own programs run on the host, and the common headers suit every architecture.
unpack() {
	local headers support
	headers=$(dependencies "$native" '^linux-headers-')
	mapfile -t support < <(dependencies "$headers" '^linux-(headers|kbuild)-')
	unpack_packages "$dir" "${support[@]}"

	headers=${headers%-amd64}-arm64
	use_archive arm64 "$(native_source)"
	unpack_packages "$dir" "$headers"
	link_headers "$dir" "$headers"
}

lock_entry "$dir"
if [[ ! -e $dir/build ]]; then
	rm -rf "$dir"
	with_progress "Unpacking the arm64 headers of $version" "$dir.log" unpack
fi
echo "$dir"
