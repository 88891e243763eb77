# SPDX-License-Identifier: GPL-2.0-only
"""From the RPM packages, with a site's own key and a vendor's stack. The guest is Debian, but says
that it is Rocky Linux, so that DKMS does as it does on RHEL."""

from lib import cache, vendor_mock
from lib.errors import check

from . import vendor_packages
from .admin import TIMEOUT, Admin, build_packages, check_says, version

SECURE_BOOT = False
CERTIFICATE = "/etc/pki/site/signing.der"
# The guest's own programs are not in rpm's database.
RPM = "sudo rpm --nodeps"


def pose_as_rhel(admin: Admin) -> None:
    admin.types("sudo apt install dkms g++ openssl rpm")
    admin.poses_as("rocky", "rhel centos fedora")
    admin.makes_key("/etc/pki/site/signing.key", CERTIFICATE)
    admin.follows_manual(
        "printf '%s\\n' mok_signing_key=/etc/pki/site/signing.key "
        f"mok_certificate={CERTIFICATE} |\n"
        "        sudo tee /etc/dkms/framework.conf.d/site.conf")
    # As RHEL's own dist.conf has it.
    admin.host.run("mkdir -p /etc/depmod.d; "
                   "echo search updates extra built-in weak-updates >/etc/depmod.d/dist.conf")


def install_beside_a_mount(admin: Admin) -> None:
    admin.host.send(build_packages("rpms", admin.host.directory / "dist"), to="/home/admin/rpcrdma")
    with admin.undisturbed(), admin.compiling("6.1"):
        said = admin.types(f"{RPM} --upgrade dist/*.rpm")
    check_says(said, f"version {version()} is installed for Linux {admin.release()}",
               "the kernel's own rpcrdma module is loaded, not the installed")
    check(said.count("is installed for Linux") == 1, "the file trigger built it again")
    check_says(admin.host.run("modinfo -n rpcrdma"), "/extra/rpcrdma.ko")
    admin.check_command_is_installed()
    check_says(admin.types("sudo make install", 2), "dnf remove rpcrdma-dkms")
    admin.switches()
    admin.check_data_moves("ours")


def paths_last(admin: Admin) -> None:
    admin.check_paths_last("6.1")


def conflicts_with_the_vendors_module(admin: Admin) -> None:
    package = vendor_packages.rpm("kmod-mlnx-nfsrdma", admin.host.directory / "nfsrdma",
                                  cache.kernel("stock", "6.1"))
    admin.host.send(package, to="/tmp")
    said, status = admin.host.attempt(f"rpm --install /tmp/{package.name}")
    check(status != 0, "it was installed")
    check_says(said, "kmod-mlnx-nfsrdma conflicts with (installed) rpcrdma-dkms")


def stock_is_found_where_dkms_has_put_it(admin: Admin) -> None:
    check(not admin.host.run("find /lib/modules/*/kernel -name 'rpcrdma.ko*'"), "it has not moved")
    admin.unloads()
    admin.types("sudo scripts/swap-module.sh stock")
    admin.check_loaded("stock")
    admin.types("sudo rmmod rpcrdma && sudo systemctl start nfs-server && sudo mount /mnt")


def kernel_install_survives_a_refusal(admin: Admin) -> None:
    with admin.refused_kernel() as release:
        said = admin.host.run(f"/usr/lib/kernel/install.d/45-rpcrdma.install add {release} "
                              "/boot/entry /boot/vmlinuz 2>&1", TIMEOUT)
    check_says(said, f"Linux {release} keeps its own module", "the contract of deferral")


def falls_back_until_the_sites_key_is_enrolled(admin: Admin) -> None:
    admin.check_falls_back(CERTIFICATE)


def rebuilt_after_a_vendors_stack(admin: Admin) -> None:
    kernel = cache.kernel("stock", "6.1")
    root = vendor_packages.stack(kernel, admin.host.directory / "stack", "extra/mlnx-ofa_kernel")
    package = vendor_packages.rpm("mlnx-ofa_kernel-modules", root, kernel)
    admin.host.send(package, to="/tmp")
    with admin.compiling("6.1", stack=root):
        check_says(admin.types(f"{RPM} --install /tmp/{package.name}"), "is installed for Linux")
    check_says(admin.host.run("modinfo -F rdma_dir rpcrdma"), vendor_packages.rdma_dir(kernel))
    admin.reboots("6.1")
    check_says(admin.host.run("cat /sys/module/rdma_cm/taint"), "O")
    admin.check_data_moves("ours")


def rebuilt_once_the_stack_is_gone(admin: Admin) -> None:
    """Despite its dummy, which DKMS may bring back, and a weak link that leads nowhere."""
    dummy = admin.host.directory / "rpcrdma.ko"
    vendor_mock.make_module(cache.kernel("stock", "6.1"), "rpcrdma", dummy)
    dummy.write_bytes(dummy.read_bytes().replace(b"=RPC/RDMA Transport", b"=a dummy of rpcrdma"))
    admin.host.send(dummy, to="/lib/modules/$(uname -r)/extra/left")
    admin.host.run("cd /lib/modules/$(uname -r); mkdir weak-updates; "
                   "ln -s gone weak-updates/rpcrdma.ko")
    with admin.compiling("6.1"):
        check_says(admin.types(f"{RPM} --erase mlnx-ofa_kernel-modules"), "is installed for Linux")
    check(not admin.host.run("modinfo -F rdma_dir rpcrdma").strip(), "it is still for the stack")
    admin.host.run("cd /lib/modules/$(uname -r); rmdir extra/left; rm -r weak-updates")


def remove_beside_a_mount(admin: Admin) -> None:
    with admin.undisturbed():
        check_says(admin.types(f"{RPM} --erase rpcrdma-dkms nfsrdma"), "still loaded")
    admin.check_nothing_is_left(dkms_moved_stock=True)
    admin.reboots("6.1")
    admin.types("sudo umount /mnt && sudo systemctl stop nfs-server && "
                "sudo scripts/swap-module.sh stock && "
                "sudo systemctl start nfs-server && sudo mount /mnt")
    admin.check_data_moves("stock")


STEPS = (pose_as_rhel, install_beside_a_mount, paths_last, conflicts_with_the_vendors_module,
         stock_is_found_where_dkms_has_put_it, kernel_install_survives_a_refusal,
         falls_back_until_the_sites_key_is_enrolled, rebuilt_after_a_vendors_stack,
         rebuilt_once_the_stack_is_gone, remove_beside_a_mount)
