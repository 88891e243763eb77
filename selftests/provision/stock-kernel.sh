#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Unpacks Debian's own kernel, once, and prints its directory: vmlinuz, lib/modules/, build/ to
# compile modules against, and toolchain/ if the host's compiler cannot do that.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"
# shellcheck source=selftests/provision/archives.sh
. "$TOP/selftests/provision/archives.sh"

series=${1:?usage: stock-kernel.sh SERIES}
toolchain=
read -r _ suite meta < <(awk -v series="$series" '$1 == series' "$TOP/scripts/build/kernel-series") ||
	die "scripts/build/kernel-series does not list Linux $series"
if [[ $suite != bookworm ]]; then
	toolchain=$("$TOP/selftests/provision/toolchain.sh" "${suite%-backports}")
	use_archive amd64 "$(mirror_sources "$suite")"
fi
version=$(candidate_version "$meta")
[[ $version == "$series".* ]] || die "Debian's $meta has moved on from $series to $version"
dir=$CACHE/stock-$series-$(echo "$version" | fingerprint)

unpack() {
	local image release headers parts
	image=$(dependencies "$meta" '^linux-image-')
	release=${image#linux-image-}
	headers=linux-headers-$release
	mapfile -t parts < <(dependencies "$headers" '^linux-(headers|kbuild)-' &&
		dependencies "$image" '^linux-(base|binary|modules)-[0-9]')
	unpack_packages "$dir" "$image" "$headers" "${parts[@]}"

	link_headers "$dir" "$headers"
	[[ -z $toolchain ]] || ln -s "$toolchain" "$dir/toolchain"
	[[ -e $dir/lib ]] || ln -s usr/lib "$dir/lib"
	rm -f "$dir/lib/modules/$release"/{build,source}

	# Under emulation, unpacking a module takes a guest longer than loading it.
	find "$dir/lib/modules/" -name '*.ko.xz' -print0 | xargs -0r -n 100 -P "$(nproc)" unxz
	depmod -b "$dir" "$release"
	image=$dir/boot/vmlinuz-$release
	[[ -e $image ]] || image=$dir/lib/modules/$release/vmlinuz
	mv "$image" "$dir/vmlinuz"
}

lock_entry "$dir"
if [[ ! -e $dir/vmlinuz ]]; then
	rm -rf "$dir"
	with_progress "Unpacking Debian's kernel $version" "$dir.log" unpack
fi
echo "$dir"
