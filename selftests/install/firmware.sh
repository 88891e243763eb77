#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Unpacks, once, Debian's chain of Secure Boot and prints its directory: OVMF/ with the firmware,
# and EFI/ with the signed shim, MokManager and GRUB.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

packages=(ovmf shim-signed shim-helpers-amd64-signed grub-efi-amd64-signed)
dir=$CACHE/firmware-$(for package in "${packages[@]}"; do
	candidate_version "$package"
done | fingerprint)

unpack() {
	local files=$dir/unpacked
	unpack_packages "$files" "${packages[@]}"
	mkdir -p "$dir/EFI/BOOT"
	cp "$files/usr/lib/shim/shimx64.efi.signed" "$dir/EFI/BOOT/BOOTX64.EFI"
	cp "$files/usr/lib/shim/mmx64.efi.signed" "$dir/EFI/BOOT/mmx64.efi"
	cp "$files/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed" "$dir/EFI/BOOT/grubx64.efi"
	mv "$files/usr/share/OVMF" "$dir/"
	rm -r "$files"
}

lock_entry "$dir"
if [[ ! -e $dir/OVMF ]]; then
	rm -rf "$dir"
	with_progress "Unpacking the firmware and the boot loader" "$dir.log" unpack
fi
echo "$dir"
