# SPDX-License-Identifier: GPL-2.0-only
"""Plants bugs in the module's use of the DMA API, which the sweep must catch on the adapter."""

import contextlib
import re
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from guest.pair import PAIRINGS
from lib import cache
from lib.errors import Failure
from lib.ktap import Test, diagnostic
from lib.mutation import Edit
from system.support.case import Setting

from .scenario import scenarios
from .scenario_runner import ScenarioRunner


class Mutant(NamedTuple):
    bug: str
    device: str
    # A pattern for the sweep's failure. Any other, such as a broken build, catches nothing.
    symptom: str
    edits: tuple[Edit, ...]


def _skip_call(file: str, function: str) -> Edit:
    return Edit(file, f"{function}(", f"if (false) {function}(")


MOUNT_FAILS = r"client: mount -t nfs .*\n(exit status|still running).*"
MUTANTS = (
    Mutant("a buffer is not synced for the device", "bounce", MOUNT_FAILS,
           (_skip_call("core/memory/dma_buffer.cpp", "shim_dma_sync_for_device"),)),
    Mutant("a buffer is not synced for the CPU", "bounce", MOUNT_FAILS,
           (_skip_call("core/memory/dma_buffer.cpp", "shim_dma_sync_for_cpu"),)),
    Mutant("a chunk is never unmapped", "bounce", r".*: \d+ wrong bytes from .*",
           (_skip_call("core/memory/mapping.cpp", "shim_dma_unmap_sg"),)),
    Mutant("the sink of a Read is mapped for the other direction", "iommu",
           r"DMA fault: the server's .* for the other direction \(a Read .*",
           (Edit("svcrdma/read_chunks.cpp", "SHIM_FROM_DEVICE", "SHIM_TO_DEVICE"),)),
    Mutant("a Write's pages are held, but unmapped before it is posted", "iommu",
           r"DMA fault: the server's .* is not mapped in the IOMMU \(a Write .*",
           (Edit("include/rpcrdma/memory/mapping.hpp", "void clear();",
                 "void clear(); void unmap() "
                 "{ const u32 held = held_; held_ = 0; clear(); held_ = held; }"),
            Edit("svcrdma/write_chunks.cpp", "return writes_.done();",
                 "return writes_.done() && (mapping_.unmap(), true);"))),
)


def _sweep(logs: Path, device: str, overlay: Path | None = None) -> None:
    with contextlib.closing(ScenarioRunner(logs, overlay)) as runner:
        runner.run(scenarios()["sweep"], Setting("stock", PAIRINGS["ours/ours"], "3", True, device))


def _catch(logs: Path, mutant: Mutant) -> None:
    overlay = Path(tempfile.mkdtemp(prefix="mutant-", dir=logs))
    for edit in mutant.edits:
        (overlay / edit.file).parent.mkdir(parents=True, exist_ok=True)
        (overlay / edit.file).write_text(edit.text(cache.TOP, mutant.bug))
    try:
        _sweep(logs, mutant.device, overlay)
    except Failure as failure:
        symptom = re.search(mutant.symptom, failure.args[0])
        if not symptom:
            failure.add_note(f"the mutant should have failed with {mutant.symptom!r}")
            raise
        diagnostic(symptom[0])
    else:
        raise Failure("the sweep passed")


def tests(logs: Path) -> list[Test]:
    devices = dict.fromkeys(mutant.device for mutant in MUTANTS)
    return [*(Test(f"no mutant --device {device}", partial(_sweep, logs, device))
              for device in devices),
            *(Test(f"mutant: {mutant.bug}", partial(_catch, logs, mutant)) for mutant in MUTANTS)]
