#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Builds the adapter's driver for one kernel of the rig, once, at W=1, and prints its path.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../../scripts/lib.sh"

kernel=${1:?usage: build-driver.sh KERNEL-DIRECTORY}
cd "$TOP/selftests/guest/adapter"
sources=(abi.h driver/Kbuild driver/*.[ch])
dir=$kernel/driver-$(cat build-driver.sh "${sources[@]}" | fingerprint)

build() {
	rm -rf "$dir"
	mkdir "$dir"
	cp --parents "${sources[@]}" "$dir"
	env -u MAKEFLAGS -u MAKELEVEL LC_ALL=C "$TOP/selftests/provision/with-toolchain.sh" "$kernel" \
		make -C "$kernel/build" M="$dir/driver" -j"$(nproc)" W=1 KCFLAGS=-Werror modules
	! grep -qi 'warning:' "$dir.log" || die "the build gave warnings"
	mv "$dir/driver/emulated_rdma.ko" "$dir/"
}

lock_entry "$dir"
[[ -e $dir/emulated_rdma.ko ]] ||
	with_progress "Building the adapter's driver for $(basename "$kernel")" "$dir.log" build
echo "$dir/emulated_rdma.ko"
