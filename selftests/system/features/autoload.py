# SPDX-License-Identifier: GPL-2.0-only
"""Installed in updates/, the module outranks the kernel's own, and a mount or nfsd loads it."""

from lib.errors import wait_until
from lib.host import TOOLS

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
MODULES = "/lib/modules/$(uname -r)"


def install(host):
    """Over a small copy of the kernel's tree, which is read-only and would keep depmod busy."""
    wait_until(lambda: host.number("cat /sys/module/rpcrdma/refcnt") == 0, "the module's last user")
    host.run(f"""
        rmmod rpcrdma
        tree=$(mktemp -d); mkdir $tree/updates; cp {TOOLS}/rpcrdma.ko $tree/updates
        cd {MODULES}
        modprobe --show-depends rpcrdma | grep -o 'kernel/[^ ]*' |
            xargs cp --parents -t $tree modules.order modules.builtin*
        mount --bind $tree {MODULES}
        depmod""")


def run(case):
    case.pair.stop_nfsd()
    case.pair.on_both(install)
    case.pair.start_nfsd()
    # This checks which modules have been loaded.
    with case.mounted():
        case.check_round_trip("loaded", 100_001)
    case.pair.on_both(lambda host: host.run(f"umount {MODULES}"))
