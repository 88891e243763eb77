# SPDX-License-Identifier: GPL-2.0-only
"""Beside a mock of a vendor's RDMA stack: Debian's rdma_cm, with another version of one symbol."""

import re
import subprocess
from pathlib import Path

from guest.pair import booted
from guest.qemu import Guest, Machine
from lib import cache
from lib.errors import check
from lib.host import TOOLS
from lib.kernel_log import post_mortem_on_failure
from lib.record import doctor_finds, nfsrdma

SYMBOL = "rdma_accept"
# Together these leave a mark in a module that is built with them.
HEADERS = {
    "linux/compat-2.6.h": '#define VENDOR_MARK "built_with=vendor"\n',
    "rdma/ib_verbs.h": "#pragma once\n#include_next <rdma/ib_verbs.h>\n"
                       'static const char vendor_mark[] __used __section(".modinfo") = '
                       "VENDOR_MARK;\n",
}


def make_stack(kernel: cache.Kernel, stack: Path) -> None:
    for name, text in HEADERS.items():
        (stack / "include" / name).parent.mkdir(parents=True)
        (stack / "include" / name).write_text(text)

    line = re.search(rf"^(\w+)(\t{SYMBOL}\t.*)", (kernel.headers / "Module.symvers").read_text(),
                     re.MULTILINE)
    assert line
    old = int(line[1], 16)
    new = old ^ 1
    (stack / "Module.symvers").write_text(f"{new:#010x}{line[2]}\n")

    module = stack / "rdma_cm.ko"
    # This drops the signature, which the change would break.
    subprocess.run(["objcopy", next(kernel.directory.glob("lib/modules/*/kernel/**/rdma_cm.ko")),
                    module], check=True)
    code = module.read_bytes()
    check(code.count(old.to_bytes(4, "little")) == 1, f"the version of {SYMBOL} is not there once")
    module.write_bytes(code.replace(old.to_bytes(4, "little"), new.to_bytes(4, "little")))


def run(directory: Path) -> None:
    kernel, stack = cache.kernel("stock"), directory / "stack"
    make_stack(kernel, stack)
    fitting = kernel.module(stack, "rpcrdma.ko", f"RDMA_DIR={stack}")
    plain = kernel.module(directory)

    host = Guest("host", "192.0.2.1", directory, Machine())
    with booted(kernel, host), post_mortem_on_failure(host):
        host.send(plain, stack / "rdma_cm.ko")
        # Over a small copy of the kernel's tree, which is read-only.
        host.run(f"""
            modprobe -r rdma_ucm
            tree=$(mktemp -d); mkdir $tree/updates; cp {TOOLS}/*.ko $tree/updates
            cd /lib/modules/$(uname -r)
            modprobe --show-depends rpcrdma | grep -o 'kernel/[^ ]*' |
                xargs cp --parents -t $tree modules.order modules.builtin*
            mount --bind $tree $PWD
            depmod
            ! modprobe rpcrdma""")
        doctor_finds(host, "--module", "module", "updates/rdma_cm.ko", SYMBOL, "RDMA_DIR=")

        host.send(fitting, to="/lib/modules/$(uname -r)/updates")
        check("vendor" in host.run("modinfo -F built_with rpcrdma"), "its headers were not used")
        host.run("modprobe rpcrdma")
        check("(out of tree) is loaded" in nfsrdma(host, "doctor --module"), "it is not loaded")
