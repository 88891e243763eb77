# SPDX-License-Identifier: GPL-2.0-only
"""A guest that boots as a real host does: UEFI, shim, GRUB, its own newest kernel, systemd."""

import os
import shutil
from pathlib import Path

from guest.qemu import BOOT_TIMEOUT, Guest, Machine
from lib import cache
from lib.errors import check, wait_until

# norandmaps: an emulating QEMU translates a program anew at each address that it is loaded at.
GRUB_CFG = """
search --file --set=root /vmlinuz
linux /vmlinuz root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 sysrq_always_enabled \
no_timer_check tsc=reliable mitigations=off norandmaps init_on_alloc=0 fsck.mode=skip
initrd /initrd.img
boot
"""
DOWN = "\x1b[B"
ENTER = "\r"


class DebianGuest(Guest):
    def __init__(self, directory: Path, secure_boot: bool) -> None:
        # One CPU, as systemd has the kernel patch its code at any time: see testing.md.
        super().__init__("debian", "192.0.2.2", directory, Machine(cpus=1, memory_mib=3072))
        self._secure_boot = secure_boot
        self._console_seen = 0

    def _boot_arguments(self, kernel: cache.Kernel) -> list[str]:
        disk, firmware = (cache.entry(Path(__file__).with_name(script))
                          for script in ("image.sh", "firmware.sh"))
        partition = self.directory / "esp"
        shutil.copytree(firmware / "EFI", partition / "EFI")
        (partition / "EFI/debian").mkdir()
        (partition / "EFI/debian/grub.cfg").write_text(GRUB_CFG)
        ovmf = firmware / "OVMF"
        # With Microsoft's keys, as a machine is sold, or with none.
        variables = ovmf / ("OVMF_VARS_4M.ms.fd" if self._secure_boot else "OVMF_VARS_4M.fd")
        return ["-machine", "q35,smm=on", "-global", "ICH9-LPC.disable_s3=1",
                "-global", "driver=cfi.pflash01,property=secure,value=on",
                "-drive", f"file={ovmf}/OVMF_CODE_4M.secboot.fd,format=raw,if=pflash,readonly=on",
                "-drive", f"file={variables},format=raw,if=pflash,snapshot=on",
                "-drive", f"file={disk},format=raw,if=none,id=root,snapshot=on",
                # The firmware shows GRUB only the disks that have a bootindex.
                "-device", "virtio-blk-pci,drive=root,bootindex=1",
                "-drive", "file=fat:esp,format=raw,if=none,id=esp,readonly=on",
                "-device", "virtio-blk-pci,drive=esp,bootindex=0"]

    def wait_for_boot(self) -> None:
        super().wait_for_boot()
        self.run("systemctl is-system-running --wait || { systemctl --failed; false; }",
                 BOOT_TIMEOUT)

    def _wait_for_console(self, text: str) -> None:
        def position() -> int:
            return self.console.read_bytes().find(text.encode(), self._console_seen)

        wait_until(lambda: position() >= 0, f"'{text}' on the console", BOOT_TIMEOUT)
        self._console_seen = position() + len(text)

    def _answer(self, prompt: str, keys: str) -> None:
        self._wait_for_console(prompt)
        keyboard = self._processes[0].stdin
        assert keyboard
        os.write(keyboard.fileno(), keys.encode())

    def _enrol_key(self, password: str) -> None:
        self._answer("Press any key to perform MOK management", " ")
        self._answer("Enroll hash from disk", DOWN + ENTER)
        self._answer("View key 0", DOWN + ENTER)
        self._answer("Enroll the key(s)?", DOWN + ENTER)
        self._answer("Password", password + ENTER)
        self._answer("Reboot", ENTER)

    def reboot(self, mok_password: str = "") -> None:
        """With the password of 'mokutil --import', it confirms the key at the console."""
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        before = self.run(boot_id)
        # The connection may end before the command does.
        self.start("systemctl reboot")
        self._wait_for_console("reboot: Restarting system")
        ssh = self._processes.pop()
        ssh.kill()
        ssh.communicate()
        (self.directory / f"{self.name}.ssh").unlink(missing_ok=True)
        if mok_password:
            self._enrol_key(mok_password)
        self._start_ssh()
        self.wait_for_boot()
        check(self.run(boot_id) != before, "the guest did not reboot")
