#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Builds the debug kernel from Debian's linux-source, once, and prints its directory:
# vmlinuz, lib/modules/, and build/ to compile modules against.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

package=linux-source-${1:?usage: debug-kernel.sh SERIES}
config=$TOP/selftests/provision/debug-kernel.config
version=$(candidate_version "$package")
dir=$CACHE/debug-$1-$({ echo "$version" && grep CONFIG_ "$config"; } | fingerprint)

fetch() {
	unpack_packages "$dir/package" "$package"
	mkdir "$dir/build"
	tar -xf "$dir/package/usr/src/$package.tar.xz" -C "$dir/build" --strip-components=1
	rm -r "$dir/package"
}

build() {
	unset MAKEFLAGS MAKELEVEL
	cd "$dir/build"
	make tinyconfig
	scripts/kconfig/merge_config.sh -m .config "$config"
	make olddefconfig
	make -j"$(nproc)" bzImage modules
	make INSTALL_MOD_PATH="$dir" modules_install
	cp arch/x86/boot/bzImage "$dir/vmlinuz"
}

lock_entry "$dir"
if [[ ! -e $dir/vmlinuz ]]; then
	rm -rf "$dir"
	with_progress "Fetching $package" "$dir.log" fetch
	with_progress "Building the debug kernel (once; about 25 CPU-minutes)" "$dir.log" build
fi
echo "$dir"
