# SPDX-License-Identifier: GPL-2.0-only
"""With make install, and through kernels that are refused or whose build fails."""

from lib import cache, vendor_mock
from lib.errors import check

from .admin import TIMEOUT, Admin, check_says, version

SECURE_BOOT = False
UBUNTUS_KEY = "/var/lib/shim-signed/mok/MOK"


def refuses_without_root_or_tools(admin: Admin) -> None:
    check_says(admin.types("make install", 2), "this needs root")
    check_says(admin.types("sudo make install", 2), "install these first: dkms g++")
    check_says(admin.types("sudo make uninstall"), "has installed nothing")


def running_kernel_is_refused(admin: Admin) -> None:
    """Since a vendor's NFS driver has replaced its sunrpc."""
    admin.follows_manual("sudo apt install dkms g++ openssl python3")
    sunrpc = admin.host.directory / "sunrpc.ko"
    vendor_mock.make_module(cache.kernel("stock", "6.1"), "sunrpc", sunrpc)
    admin.host.send(sunrpc, to="/lib/modules/$(uname -r)/updates")
    admin.host.run("depmod")
    check_says(admin.types("sudo make install", 2), "keeps its own module: this kernel is refused")
    check_says(admin.types("nfsrdma doctor --module", 1), f"refuses Linux {admin.release()}",
               "has replaced its sunrpc")
    admin.switches()
    admin.check_data_moves("stock")
    admin.host.run("rm /lib/modules/$(uname -r)/updates/sunrpc.ko; depmod")


def install_beside_a_mount(admin: Admin) -> None:
    with admin.undisturbed(), admin.compiling("6.1"):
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
    with admin.compiling("6.1"):
        check_says(admin.follows_manual("sudo make install"), "is installed for Linux")


def reboot(admin: Admin) -> None:
    admin.reboots("6.1")
    admin.check_data_moves("ours")


def paths_last(admin: Admin) -> None:
    admin.check_paths_last("6.1")


def other_kernel_is_refused(admin: Admin) -> None:
    """The hooks say why it gets no module, and succeed all the same."""
    with admin.refused_kernel() as release:
        said = admin.host.run(f"""
            cd /lib/modules/{release}; mv build later
            /etc/kernel/postinst.d/dkms-rpcrdma {release} 2>&1
            mv later build
            run-parts --exit-on-error --arg={release} /etc/kernel/header_postinst.d 2>&1
            [ ! -e updates ]
            mkdir updates; echo vendor >updates/rpcrdma.ko
            /etc/kernel/postinst.d/dkms-rpcrdma {release} 2>&1""", TIMEOUT)
    check_says(said, "its headers are missing", "the contract of deferral", "is not ours")


def second_kernel_whose_build_fails(admin: Admin) -> None:
    """For want of the vendor's stack that the settings name."""
    admin.follows_manual("sudo mkdir -p /etc/dkms",
                         """echo 'MAKE[0]+=" RDMA_DIR=/opt/rdma/$kernelver"' |"""
                         " sudo tee /etc/dkms/rpcrdma.conf")
    check_says(admin.installs_second_kernel(), "keeps its own module: the build failed",
               "RDMA_DIR must be")
    check(not admin.host.run("dpkg --audit"), "a package is left half installed")
    admin.reboots("6.12")
    admin.check_data_moves("stock")
    check_says(admin.types("sudo nfsrdma doctor --module", 1), "not installed it for Linux 6.12.")


def build_again(admin: Admin) -> None:
    """The second time as on Ubuntu."""
    admin.types("sudo rm /etc/dkms/rpcrdma.conf")
    install = f"sudo dkms install --force rpcrdma/{version()}"
    with admin.compiling("6.12"):
        admin.follows_manual(install)
        admin.poses_as("ubuntu", "debian")
        admin.makes_key(f"{UBUNTUS_KEY}.priv", f"{UBUNTUS_KEY}.der")
        admin.follows_manual(f"sudo dkms remove rpcrdma/{version()} -k $(uname -r)", install)
    admin.switches()
    admin.check_data_moves("ours")


def falls_back_until_ubuntus_key_is_enrolled(admin: Admin) -> None:
    admin.check_falls_back(f"{UBUNTUS_KEY}.der")
    admin.reboots("6.12")


def uninstall_beside_a_mount(admin: Admin) -> None:
    with admin.undisturbed():
        check_says(admin.follows_manual("sudo make uninstall"), "still loaded")
    admin.check_nothing_is_left()
    admin.reboots("6.12")
    admin.check_data_moves("stock")


STEPS = (refuses_without_root_or_tools, running_kernel_is_refused, install_beside_a_mount,
         a_mount_or_nfsd_loads_it, install_again, reboot, paths_last, other_kernel_is_refused,
         second_kernel_whose_build_fails, build_again, falls_back_until_ubuntus_key_is_enrolled,
         uninstall_beside_a_mount)
