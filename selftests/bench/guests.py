# SPDX-License-Identifier: GPL-2.0-only
"""Guests on Debian's kernel, with the module at hand."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import cache
from rig.guest import Machine
from rig.kernel_log import check_no_warning, post_mortem_on_failure
from rig.pair import Pair, guest_pair, guests_in

COUNTING = Machine(cpus=1, counts_instructions=True, boot_options="init_on_alloc=0")
TIMING = Machine(boot_options="init_on_alloc=0")


@contextlib.contextmanager
def running(machine: Machine, one_guest: bool = False) -> Iterator[Pair]:
    kernel = cache.kernel("stock")
    with tempfile.TemporaryDirectory(prefix="rpcrdma-bench-") as name:
        module = kernel.module(Path(name), "rpcrdma.ko", "RPCRDMA_METER=1")
        client, server = guests_in(Path(name), machine)
        with (guest_pair(kernel, server if one_guest else client, server) as pair,
              post_mortem_on_failure(pair.client, pair.server)):
            pair.send_module(module)
            pair.send_module(module.with_name("rpcrdma_meter.ko"))
            yield pair
            pair.on_both(check_no_warning)
