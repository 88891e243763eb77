# SPDX-License-Identifier: GPL-2.0-only
"""From the Debian packages, under Secure Boot, through upgrades of ours and of the kernel."""

from build.commands import execute, output_of
from lib import cache, vendor_mock
from lib.errors import check

from . import vendor_packages
from .admin import Admin, build_packages, check_says, version

SECURE_BOOT = True
PASSWORD = "enrolment"
LAST_RELEASE = "971504e"


def check_signatures_are_enforced(admin: Admin) -> None:
    check_says(admin.follows_manual("mokutil --sb-state"), "SecureBoot enabled")
    check_says(admin.host.run("cat /sys/kernel/security/lockdown"), "[integrity]")


def install_the_last_release(admin: Admin) -> None:
    tree = admin.host.directory / "last-release"
    git = ["git", "-C", str(cache.TOP)]
    check(execute(*git, "cat-file", "-e", LAST_RELEASE)[0] == 0,
          f"this clone lacks the last release, {LAST_RELEASE}; run 'git fetch --unshallow'")
    tree.mkdir()
    output_of(*git, "archive", f"--output={tree}.tar", LAST_RELEASE)
    output_of("tar", "-x", "-f", f"{tree}.tar", "-C", tree)
    admin.host.send(build_packages("debs", tree / "dist", tree), to="/tmp")
    with admin.compiling("6.1", tree):
        check_says(admin.types("sudo apt install /tmp/dist/*.deb"), "version 0.1.0 is installed")


def upgrade_beside_a_mount(admin: Admin) -> None:
    admin.host.send(build_packages("debs", admin.host.directory / "dist"), to="/home/admin/rpcrdma")
    with admin.undisturbed(), admin.compiling("6.1"):
        said = admin.follows_manual("sudo apt install ./dist/*.deb")
    left = admin.host.run("dkms status; ls /usr/src /var/lib/dkms/rpcrdma; cat /etc/kernel/*/*rdma")
    check("0.1.0" not in left, f"the last release has left:\n{left}")
    check_says(said, f"version {version()} is installed for Linux {admin.release()}",
               "is not enrolled", "mokutil --import")
    admin.check_command_is_installed()


def make_leaves_the_package_alone(admin: Admin) -> None:
    for target in ("install", "uninstall"):
        check_says(admin.types(f"sudo make {target}", 2), "the package rpcrdma-dkms is installed")
    check(not admin.host.run("dpkg --verify rpcrdma-dkms nfsrdma"), "the packages were changed")


def falls_back_before_enrolment(admin: Admin) -> None:
    admin.follows_manual("sudo apt install mokutil")
    check_signatures_are_enforced(admin)
    admin.unloads()
    check_says(admin.types("sudo modprobe rpcrdma"), "Key was rejected", "the kernel's own is used")
    admin.check_loaded("stock")
    admin.reboots("6.1")
    admin.check_data_moves("stock")
    check_says(admin.follows_manual("sudo nfsrdma doctor --module", status=1),
               "FAULT module: this kernel enforces signatures", "is not enrolled",
               "mokutil --import /var/lib/dkms/mok.pub")
    check_says(admin.types("nfsrdma doctor --module"), "skipped module: only root")


def enrol_and_reboot(admin: Admin) -> None:
    admin.follows_manual("sudo mokutil --import /var/lib/dkms/mok.pub", stdin=f"{PASSWORD}\n" * 2)
    admin.reboots("6.1", PASSWORD)
    check_signatures_are_enforced(admin)
    admin.check_data_moves("ours")
    check_says(admin.follows_manual("sudo nfsrdma doctor server"),
               f"rpcrdma {version()} (out of tree) is loaded", "accepts RDMA connections")


def paths_last(admin: Admin) -> None:
    admin.check_paths_last("6.1")


def sysctls_last(admin: Admin) -> None:
    admin.check_sysctls_last()


def conflicts_with_the_vendors_module(admin: Admin) -> None:
    admin.host.send(vendor_packages.deb("mlnx-nfsrdma-dkms", admin.host.directory / "nfsrdma",
                                        cache.kernel("stock", "6.1")), to="/tmp")
    check_says(admin.types("sudo dpkg --install /tmp/mlnx-nfsrdma-dkms.deb", 1),
               "rpcrdma-dkms conflicts with mlnx-nfsrdma-dkms")


def second_kernel(admin: Admin) -> None:
    with admin.undisturbed(), admin.compiling("6.12"):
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
    check_says(admin.types("sudo modprobe rpcrdma"), "Key was rejected")
    check_says(admin.types("sudo nfsrdma doctor --module", 1), "is not enrolled")
    admin.host.run(f"cp /tmp/enrolled {file}; rmmod rpcrdma; "
                   "systemctl start nfs-server; mount /mnt")


def rebuilt_after_a_vendors_stack(admin: Admin) -> None:
    """Only for the kernel that has it, which is not the running one."""
    kernel = cache.kernel("stock", "6.1")
    root = vendor_packages.stack(kernel, admin.host.directory / "stack", "updates")
    admin.host.send(vendor_packages.deb("mlnx-ofed-kernel-modules", root, kernel), to="/tmp")
    with admin.compiling("6.1", stack=root):
        said = admin.types("sudo apt install /tmp/mlnx-ofed-kernel-modules.deb")
    check(said.count("is installed for Linux") == 1, f"not built just once:\n{said}")
    check_says(admin.host.run(f"modinfo -k {kernel.release} -F built_with rpcrdma"), "vendor")


def replace_module_and_touch_sources(admin: Admin, package: str, *fields: str) -> str:
    """For the kernel with the vendor's stack. Returns what apt says."""
    kernel, root = cache.kernel("stock", "6.1"), admin.host.directory / package
    (root / "usr/src" / package).mkdir(parents=True)
    vendor_mock.make_dummy(kernel, root.with_suffix(".ko"), *fields)
    admin.host.send(root.with_suffix(".ko"), vendor_packages.deb(package, root, kernel), to="/tmp")
    admin.host.run(f"cp /tmp/{package}.ko $(modinfo -k {kernel.release} -n rpcrdma)")
    return admin.types(f"sudo apt install /tmp/{package}.deb")


def kept_while_the_operators_stack_is_away(admin: Admin) -> None:
    said = replace_module_and_touch_sources(admin, "unrelated", "rdma_dir=/run/mellanox/drivers/x")
    check_says(said, "keeps the module that was built with /run/mellanox/drivers/x")
    check("is installed for Linux" not in said, f"it was built again:\n{said}")


def put_back_after_a_vendors_dummy(admin: Admin) -> None:
    with admin.compiling("6.1", stack=admin.host.directory / "stack"):
        check_says(replace_module_and_touch_sources(
            admin, "update", "description=rpcrdma dummy kernel module", "version=2.0.1"),
            "is installed for Linux 6.1.")


def refusal_does_not_break_apt(admin: Admin) -> None:
    """A driver of which we know no package replaces the running kernel's sunrpc."""
    kernel, root = cache.kernel("stock", "6.12"), admin.host.directory / "driver"
    vendor_mock.make_module(kernel, "sunrpc",
                            root / f"usr/lib/modules/{kernel.release}/updates/sunrpc.ko")
    (root / "usr/src/other-nfs").mkdir(parents=True)
    admin.host.send(vendor_packages.deb("other-nfs", root, kernel), to="/tmp")
    check_says(admin.types("sudo apt install /tmp/other-nfs.deb"), "has replaced its sunrpc")
    check(not admin.host.run("dpkg --audit"), "a package is left half installed")
    check_says(admin.types("nfsrdma doctor --module", 1), f"refuses Linux {kernel.release}")
    check_says(admin.host.run("modinfo -n rpcrdma"), "/kernel/net/sunrpc/")
    with admin.compiling("6.12"):
        check_says(admin.types("sudo apt purge other-nfs"), "is installed for Linux 6.12.")


def remove_beside_a_mount(admin: Admin) -> None:
    admin.check_loaded("ours")
    with admin.undisturbed():
        check_says(admin.follows_manual("sudo apt purge rpcrdma-dkms nfsrdma"), "still loaded")
    admin.check_nothing_is_left()
    admin.switches()
    admin.check_data_moves("stock")


STEPS = (install_the_last_release, upgrade_beside_a_mount, make_leaves_the_package_alone,
         falls_back_before_enrolment, enrol_and_reboot, paths_last, sysctls_last,
         conflicts_with_the_vendors_module, second_kernel, doctor_tells_keys_of_one_name_apart,
         rebuilt_after_a_vendors_stack, kept_while_the_operators_stack_is_away,
         put_back_after_a_vendors_dummy, refusal_does_not_break_apt, remove_beside_a_mount)
