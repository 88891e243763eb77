# SPDX-License-Identifier: GPL-2.0-only
"""From the Debian packages, under Secure Boot, and through a kernel upgrade that succeeds."""

import subprocess

from lib import cache
from lib.errors import check

from .admin import Admin, check_says, version

SECURE_BOOT = True
PASSWORD = "enrolment"


def check_signatures_are_enforced(admin: Admin) -> None:
    check_says(admin.follows_manual("mokutil --sb-state"), "SecureBoot enabled")
    check_says(admin.host.run("cat /sys/kernel/security/lockdown"), "[integrity]")


def install_beside_a_mount(admin: Admin) -> None:
    dist = admin.host.directory / "dist"
    built = subprocess.run([cache.TOP / "packaging/build-debs.sh", dist], text=True,
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    check(built.returncode == 0, built.stdout)
    admin.host.send(dist, to="/home/admin/rpcrdma")
    with admin.undisturbed(), admin.compiling():
        said = admin.follows_manual("sudo apt install ./dist/*.deb")
    check_says(said, f"version {version()} is installed for Linux {admin.release()}",
               "is not enrolled", "mokutil --import")
    admin.check_command_is_installed()


def make_leaves_the_package_alone(admin: Admin) -> None:
    for target in ("install", "uninstall"):
        check_says(admin.types(f"sudo make {target}", 2), "the package rpcrdma-dkms is installed")
    check(not admin.host.run("dpkg --verify rpcrdma-dkms nfsrdma"), "the packages were changed")


def rejected_before_enrolment(admin: Admin) -> None:
    admin.follows_manual("sudo apt install mokutil")
    check_signatures_are_enforced(admin)
    admin.unloads()
    check_says(admin.types("sudo modprobe rpcrdma", 1), "Key was rejected")
    check_says(admin.follows_manual("sudo nfsrdma doctor --module", status=1),
               "FAULT module: this kernel enforces signatures", "is not enrolled")
    check_says(admin.types("nfsrdma doctor --module"), "skipped module: only root")


def enrol_and_reboot(admin: Admin) -> None:
    admin.follows_manual("sudo mokutil --import /var/lib/dkms/mok.pub", stdin=f"{PASSWORD}\n" * 2)
    admin.reboots("6.1", PASSWORD)
    check_signatures_are_enforced(admin)
    admin.check_data_moves("ours")
    check_says(admin.follows_manual("sudo nfsrdma doctor server"),
               f"rpcrdma {version()} (out of tree) is loaded", "accepts RDMA connections")


def second_kernel(admin: Admin) -> None:
    with admin.undisturbed(), admin.compiling():
        check_says(admin.installs_second_kernel(), "is installed for Linux 6.12.")
    check(admin.follows_manual("sudo dkms status").count(": installed") == 2, "not for both")
    admin.reboots("6.12")
    check_signatures_are_enforced(admin)
    admin.check_data_moves("ours")


def doctor_tells_keys_of_one_name_apart(admin: Admin) -> None:
    """As on a machine that was set up anew, and still has the key of its former DKMS enrolled."""
    admin.unloads()
    check_says(admin.types("sudo nfsrdma doctor --module"), "a mount or nfsd will load it")
    file = admin.host.run("modinfo -n rpcrdma").strip()
    admin.host.run(f"""
        cd /tmp; cp {file} enrolled; xz -d <{file} >other.ko; strip -g other.ko
        xz -0 <other.ko >{file}""")
    check_says(admin.types("sudo nfsrdma doctor --module", 1), "it is not signed")
    admin.host.run(f"""
        cd /tmp
        openssl req -new -x509 -nodes -subj '/CN=DKMS module signing key' -keyout key -out cert
        /lib/modules/$(uname -r)/build/scripts/sign-file sha256 key cert other.ko
        xz -0 <other.ko >{file}""")
    check_says(admin.types("sudo modprobe rpcrdma", 1), "Key was rejected")
    check_says(admin.types("sudo nfsrdma doctor --module", 1), "is not enrolled")
    admin.host.run(f"cp /tmp/enrolled {file}; systemctl start nfs-server; mount /mnt")


def remove_beside_a_mount(admin: Admin) -> None:
    admin.check_loaded("ours")
    with admin.undisturbed():
        check_says(admin.follows_manual("sudo apt purge rpcrdma-dkms nfsrdma"), "still loaded")
    admin.check_nothing_is_left()
    admin.switches()
    admin.check_data_moves("stock")


STEPS = (install_beside_a_mount, make_leaves_the_package_alone, rejected_before_enrolment,
         enrol_and_reboot, second_kernel, doctor_tells_keys_of_one_name_apart,
         remove_beside_a_mount)
