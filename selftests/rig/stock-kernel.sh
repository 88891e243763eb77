#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Unpacks Debian's own kernel, once, and prints its directory:
# vmlinuz, lib/modules/, and build/ to compile modules against.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

meta=linux-image-${1:?usage: stock-kernel.sh SERIES}-amd64
version=$(candidate_version "$meta")
dir=$CACHE/stock-$1-$(echo "$version" | fingerprint)

# dependencies PACKAGE PATTERN
dependencies() {
	LC_ALL=C apt-cache depends "$1" | awk -v pattern="$2" '/Depends:/ && $2 ~ pattern { print $2 }'
}

unpack() {
	local image release headers support
	image=$(dependencies "$meta" '^linux-image-')
	release=${image#linux-image-}
	headers=linux-headers-$release
	mapfile -t support < <(dependencies "$headers" '^linux-(headers|kbuild)-')
	unpack_packages "$dir" "$image" "$headers" "${support[@]}"

	sed -i "s| /usr/src/| $dir/usr/src/|" "$dir/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$dir/build"
	rm "$dir/lib/modules/$release"/{build,source}

	# Under emulation, unpacking a module takes a guest longer than loading it.
	find "$dir/lib/modules" -name '*.ko.xz' -print0 | xargs -0r -n 100 -P "$(nproc)" unxz
	depmod -b "$dir" "$release"
	mv "$dir/boot/vmlinuz-$release" "$dir/vmlinuz"
}

lock_entry "$dir"
if [[ ! -e $dir/vmlinuz ]]; then
	rm -rf "$dir"
	with_progress "Unpacking Debian's kernel $version" "$dir.log" unpack
fi
echo "$dir"
