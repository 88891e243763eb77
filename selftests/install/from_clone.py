# SPDX-License-Identifier: GPL-2.0-only
"""With make install, and through kernels that are unsupported or whose build fails."""

from lib.errors import check

from .admin import TIMEOUT, Admin, check_says, version

SECURE_BOOT = False
UNSUPPORTED = "6.10.0-other"


def refuses_without_root_or_tools(admin: Admin) -> None:
    check_says(admin.types("make install", 2), "this needs root")
    check_says(admin.types("sudo make install", 2), "install these first: dkms g++")
    check_says(admin.types("sudo make uninstall"), "has installed nothing")


def install_beside_a_mount(admin: Admin) -> None:
    admin.follows_manual("sudo apt install dkms g++ openssl python3")
    with admin.undisturbed(), admin.compiling():
        said = admin.follows_manual("sudo make install")
    check_says(said, f"version {version()} is installed for Linux {admin.release()}",
               "the kernel's own rpcrdma module is loaded, not the installed", "rmmod rpcrdma")
    admin.check_command_is_installed()
    check(not admin.types("git status --short --ignored"), "make install changed the clone")


def a_mount_or_nfsd_loads_it(admin: Admin) -> None:
    admin.unloads()
    admin.types("sudo mount /mnt")
    admin.check_loaded("ours")
    admin.types("sudo umount /mnt && sudo scripts/swap-module.sh stock")
    admin.check_loaded("stock")
    admin.types("sudo rmmod rpcrdma && sudo systemctl start nfs-server")
    admin.check_loaded("ours")


def install_again(admin: Admin) -> None:
    """As for an upgrade."""
    with admin.compiling():
        check_says(admin.follows_manual("sudo make install"), "is installed for Linux")


def reboot(admin: Admin) -> None:
    admin.reboots("6.1")
    admin.check_data_moves("ours")


def unsupported_kernel(admin: Admin) -> None:
    """Debian 12 has none, so this is a name with borrowed headers, and the real hooks."""
    said = admin.host.run(f"""
        mkdir /lib/modules/{UNSUPPORTED}; cd /lib/modules/{UNSUPPORTED}; touch modules.dep
        /etc/kernel/postinst.d/dkms-rpcrdma {UNSUPPORTED} 2>&1
        ln -s ../$(uname -r)/build .
        run-parts --exit-on-error --arg={UNSUPPORTED} /etc/kernel/header_postinst.d 2>&1
        [ ! -e updates ]
        mkdir updates; echo vendor >updates/rpcrdma.ko
        /etc/kernel/postinst.d/dkms-rpcrdma {UNSUPPORTED} 2>&1
        rm -r /lib/modules/{UNSUPPORTED}""", TIMEOUT)
    check_says(said, "its headers are missing", "that series is not supported", "is not ours")


def second_kernel_whose_build_fails(admin: Admin) -> None:
    """For want of the vendor's stack that the settings name."""
    admin.follows_manual("sudo mkdir -p /etc/dkms",
                         """echo 'MAKE[0]+=" RDMA_DIR=/usr/src/ofa_kernel/$arch/$kernelver"' |"""
                         " sudo tee /etc/dkms/rpcrdma.conf")
    check_says(admin.installs_second_kernel(), "keeps its own module: the build failed",
               "RDMA_DIR must be")
    check(not admin.host.run("dpkg --audit"), "a package is left half installed")
    admin.reboots("6.12")
    admin.check_data_moves("stock")
    check_says(admin.types("sudo nfsrdma doctor --module"), "has not installed it for Linux 6.12.")


def build_again(admin: Admin) -> None:
    admin.types("sudo rm /etc/dkms/rpcrdma.conf")
    install = f"sudo dkms install rpcrdma/{version()}"
    with admin.compiling():
        admin.follows_manual(install, f"sudo dkms remove rpcrdma/{version()} -k $(uname -r)",
                             install)
    admin.switches()
    admin.check_data_moves("ours")


def uninstall_beside_a_mount(admin: Admin) -> None:
    with admin.undisturbed():
        check_says(admin.follows_manual("sudo make uninstall"), "still loaded")
    admin.check_nothing_is_left()
    admin.reboots("6.12")
    admin.check_data_moves("stock")


STEPS = (refuses_without_root_or_tools, install_beside_a_mount, a_mount_or_nfsd_loads_it,
         install_again, reboot, unsupported_kernel, second_kernel_whose_build_fails, build_again,
         uninstall_beside_a_mount)
