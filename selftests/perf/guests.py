# SPDX-License-Identifier: GPL-2.0-only
"""Guests with the module at hand, and with the meters if they count instructions."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from guest.pair import Pair, guest_pair, guests_in
from guest.qemu import Machine
from lib import cache
from lib.host import TOOLS, Host
from lib.kernel_log import check_no_warning, post_mortem_on_failure

COUNTING = Machine(cpus=1, counts_instructions=True, boot_options="init_on_alloc=0")
TIMING = Machine(boot_options="init_on_alloc=0")


@contextlib.contextmanager
def running(machine: Machine, one_guest: bool = False, flavour: str = "stock") -> Iterator[Pair]:
    kernel = cache.kernel(flavour)
    with tempfile.TemporaryDirectory(prefix="rpcrdma-bench-") as name:
        meters = ["RPCRDMA_METER=1"] if machine.counts_instructions else []
        kernel.module(Path(name), "rpcrdma.ko", *meters)
        client, server = guests_in(Path(name), machine)
        with (guest_pair(kernel, server if one_guest else client, server) as pair,
              post_mortem_on_failure(pair.client, pair.server)):
            for module in Path(name).glob("*.ko"):
                pair.send_module(module)
            yield pair
            pair.on_both(check_no_warning)


def start_meter(host: Host, parameters: str) -> None:
    """Loads the meter anew. The guest's shell expands the parameters."""
    host.run(f"""
        [ ! -e /proc/rpcrdma_meter ] || rmmod rpcrdma_meter
        insmod {TOOLS}/rpcrdma_meter.ko {parameters}""", 600)


def meter_work_function(host: Host, pattern: str) -> None:
    """Has the meter time the work function whose line in /proc/kallsyms matches."""
    start_meter(host, f"poll_function=0x$(grep -e '{pattern}' /proc/kallsyms | cut -d' ' -f1)")
