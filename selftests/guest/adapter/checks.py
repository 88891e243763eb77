# SPDX-License-Identifier: GPL-2.0-only
"""What every scenario on the emulated adapter must satisfy, beside its own checks."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence

from guest.qemu import Guest
from lib.errors import Failure, check, wait_until
from lib.ktap import diagnostic

from .device import DEAD_KEY, DEVICE, Engine

SWIOTLB = "/sys/kernel/debug/swiotlb"
DMA_DEBUG = "/sys/kernel/debug/dma-api"
# For the connections of a scenario to close, once it has unmounted.
RELEASE_SECONDS = 30


def counter(guest: Guest, name: str) -> int:
    """One of struct emu_counters."""
    return guest.number(f"cat {DEVICE}/ports/1/hw_counters/{name}")


def bounce_slots_used(guest: Guest) -> int:
    return guest.number(f"cat {SWIOTLB}/io_tlb_used")


def _debugged_mappings(guest: Guest) -> int:
    check(guest.run(f"cat {DMA_DEBUG}/disabled").strip() == "N",
          f"DMA debugging is off on {guest.name}")
    return guest.number(f"awk '/^emulated_rdma / {{ n++ }} END {{ print n + 0 }}' {DMA_DEBUG}/dump")


@functools.cache
def _when_idle(measure: Callable[[Guest], int], guest: Guest) -> int:
    """Taken before a guest's first scenario, when not even a datagram is on its way."""
    return measure(guest)


@contextlib.contextmanager
def _iommu_in_use(guest: Guest) -> Iterator[None]:
    mode = guest.run(f"cat {DEVICE}/device/iommu_group/type").strip()
    check(mode == "DMA", f"the IOMMU of {guest.name} is in mode {mode}, which is not strict")
    before = counter(guest, "translations")
    yield
    translations = counter(guest, "translations") - before
    check(translations, f"no access went through the IOMMU of {guest.name}")
    diagnostic(f"{guest.name}: {translations} accesses through the IOMMU")


@contextlib.contextmanager
def _bounce_buffers_in_use_and_returned(guest: Guest) -> Iterator[None]:
    # The adapter reaches all memory, so only force bounces the management queue's Receives.
    idle = _when_idle(bounce_slots_used, guest)
    check(idle, f"{guest.name} does not bounce the adapter's buffers")
    # Linux 6.1 does not keep the peak.
    peak_file = f"{SWIOTLB}/io_tlb_used_hiwater"
    keeps_peak = guest.attempt(f"test -e {peak_file}")[1] == 0
    if keeps_peak:
        guest.run(f"echo 0 >{peak_file}")
    yield
    if keeps_peak:
        peak = guest.number(f"cat {peak_file}")
        check(peak > idle, f"the scenario took no bounce buffer on {guest.name}")
        diagnostic(f"{guest.name}: up to {peak} bounce slots in use, {idle} when idle")
    wait_until(lambda: bounce_slots_used(guest) <= idle,
               f"io_tlb_used on {guest.name} to come back down to {idle}", RELEASE_SECONDS)


@contextlib.contextmanager
def _dma_debugging(guest: Guest) -> Iterator[None]:
    # Otherwise only the first error is printed.
    guest.run(f"echo 1 >{DMA_DEBUG}/all_errors")
    idle = _when_idle(_debugged_mappings, guest)
    check(idle, f"DMA debugging on {guest.name} has seen no mapping of the adapter")
    yield
    wait_until(lambda: _debugged_mappings(guest) <= idle,
               f"the mappings on {guest.name} to come back down to {idle}", RELEASE_SECONDS)
    errors = guest.number(f"cat {DMA_DEBUG}/error_count")
    check(not errors, f"DMA debugging found {errors} errors on {guest.name}")


@contextlib.contextmanager
def _no_refusal(engine: Engine, guests: Sequence[Guest], expects_dead_keys: bool) -> Iterator[None]:
    earlier = len(engine.complaints())
    finished = threading.Event()

    def unexpected() -> list[str]:
        return [line for line in engine.complaints()[earlier:]
                if not (expects_dead_keys and line.startswith(DEAD_KEY))]

    # A hard mount would repeat a refused RPC until the scenario's timeout.
    def cut_short() -> None:
        while not finished.wait(0.5):
            if unexpected():
                for guest in guests:
                    guest.hang_up()
                return

    watcher = threading.Thread(target=cut_short)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        # It takes the place of any failure that the refusal caused.
        if refused := unexpected():
            raise Failure("\n".join(["the adapter refused:", *refused[:10]]))
    if excused := len(engine.complaints()) - earlier:
        diagnostic(f"excused: {excused} uses of a dead key")


@contextlib.contextmanager
def adapters_checked(guests: Sequence[Guest], expects_dead_keys: bool = False) -> Iterator[None]:
    """Nothing is mounted before the block or after it. Guests with soft-RoCE need no check."""
    with contextlib.ExitStack() as checks:
        if engine := guests[0].engine:
            checks.enter_context(_no_refusal(engine, guests, expects_dead_keys))
        for guest in guests:
            adapter = guest.machine.adapter
            if adapter and adapter.iommu:
                checks.enter_context(_iommu_in_use(guest))
            if adapter and adapter.bounce_mib:
                checks.enter_context(_bounce_buffers_in_use_and_returned(guest))
            if adapter and adapter.dma_debug:
                checks.enter_context(_dma_debugging(guest))
        yield
