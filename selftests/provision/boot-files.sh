#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Makes, once, what a kernel needs beside the root file system, and prints the directory:
# initramfs, and modules.img to mount on /lib/modules.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

kernel=${1:?usage: boot-files.sh KERNEL-DIRECTORY}
here=$TOP/selftests/provision
release=$(ls "$kernel/lib/modules")
dir=$kernel/boot-$(cat "$0" "$here"/{initramfs,guest}-init.sh | fingerprint)

build() {
	local tree=$dir/tree module kib
	mkdir -p "$tree"/{bin,dev,modules,root}
	cp /bin/busybox "$tree/bin/"
	cp "$here/initramfs-init.sh" "$tree/init"
	cp "$here/guest-init.sh" "$tree/"
	modprobe -C /dev/null -d "$kernel" -S "$release" --show-depends \
		-a virtio_pci virtio_console virtio_blk virtio_net ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			cp "$module" "$tree/modules/"
			basename "$module"
		done >"$tree/modules/order"

	kib=$(du -sk --apparent-size "$kernel/lib/modules" | cut -f1)
	mke2fs -q -t ext2 -d "$kernel/lib/modules" "$dir/modules.img" $((kib * 5 / 4 + 16384))k
	(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$dir/initramfs.part"
	mv "$dir/initramfs.part" "$dir/initramfs"
	rm -r "$tree"
}

lock_entry "$dir"
if [[ ! -e $dir/initramfs ]]; then
	rm -rf "$dir"
	with_progress "Packing the modules of $release" "$dir.log" build
fi
echo "$dir"
