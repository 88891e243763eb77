# SPDX-License-Identifier: GPL-2.0-only
"""Finds the scenarios, and gives each the guests and the modules that it needs."""

import contextlib
import importlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import cache
from .adapter import DEVICES, Adapter
from .adapter_checks import adapters_checked
from .case import Case, Setting
from .errors import Skip
from .guest import Guest, Machine
from .kernel_log import check_no_warning, post_mortem_on_failure
from .ktap import Tally
from .pair import PAIRINGS, VERSIONS, Pair, Pairing, guest_pair, guests_in

# Directories of selftests/.
GROUPS = ("scenarios", "faults", "features", "diagnoses", "conformance", "ganesha")
# The other groups name the guests' interfaces, devices and addresses, and change them.
PORTABLE_GROUP = "scenarios"


class Scenario(NamedTuple):
    """A file with run(case). It may set the other fields, in capitals."""
    name: str
    group: str
    run: Callable[[Case], Tally | None]
    versions: tuple[str, ...]
    kernels: tuple[str, ...]
    pairings: tuple[str, ...]
    # The module is built with selftests/knobs.
    needs_knobs: bool
    machine: Machine
    # By default the same.
    server_machine: Machine
    # The adapter may refuse a key that its owner has withdrawn, as when a Call is cancelled.
    expects_dead_keys: bool
    # It leaves the guests unfit for another.
    spends_guests: bool
    # Others who use the hosts could notice it. True unless it says otherwise.
    disruptive: bool
    # Why it can run only under QEMU, if so.
    needs_guests: str

    def applies_to(self, setting: Setting) -> bool:
        return (setting.version in self.versions and setting.flavour in self.kernels
                and str(setting.pairing) in self.pairings)

    def machines(self, setting: Setting) -> list[Machine]:
        """The client's and the server's. An adapter of the scenario's own choice stays."""
        return [machine._replace(adapter=machine.adapter or _adapter(setting, module))
                for machine, module in zip((self.machine, self.server_machine), setting.pairing)]


def _adapter(setting: Setting, module: str) -> Adapter | None:
    adapter = DEVICES[setting.device]
    # Stock cannot be a peer with bounce buffers: 6.12's server uses a Read's data before it
    # unmaps them, and without gap support the client cannot register an unaligned buffer.
    if adapter and adapter.bounce_mib and module == "stock" and "ours" in setting.pairing:
        return Adapter()
    return adapter


def _import_scenario(group: str, name: str) -> Scenario:
    module = importlib.import_module(f"{group}.{name}")
    needs_guests = "" if group == PORTABLE_GROUP else "it assumes their soft-RoCE and their network"
    machine = getattr(module, "MACHINE", Machine())
    return Scenario(name, group, module.run, getattr(module, "VERSIONS", VERSIONS),
                    getattr(module, "KERNELS", cache.FLAVOURS),
                    getattr(module, "PAIRINGS", tuple(PAIRINGS)),
                    getattr(module, "NEEDS_KNOBS", False),
                    machine, getattr(module, "SERVER_MACHINE", machine),
                    getattr(module, "EXPECTS_DEAD_KEYS", False),
                    getattr(module, "SPENDS_GUESTS", False), getattr(module, "DISRUPTIVE", True),
                    getattr(module, "NEEDS_GUESTS", needs_guests))


def scenarios() -> dict[str, Scenario]:
    return {file.stem: _import_scenario(group, file.stem) for group in GROUPS
            for file in sorted((cache.TOP / "selftests" / group).glob("[a-z]*.py"))}


class ScenarioRunner:
    def __init__(self, logs: Path, overlay: Path | None = None) -> None:
        """Our module is built with the files under overlay in place of the checkout's."""
        self._logs = logs
        self._overlay = overlay
        self._modules: dict[tuple[str, bool], Path] = {}
        self._guests = contextlib.ExitStack()
        self._pair: Pair | None = None
        self._running: tuple[Guest, ...] = ()
        self._booted_with: tuple[str, list[Machine]] = ("", [])
        self._loaded: tuple[Pairing, Path | None] | None = None

    def close(self) -> None:
        self._pair = self._loaded = None
        self._guests.close()

    def _new_directory(self, prefix: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self._logs))

    def _module(self, flavour: str, knobs: bool) -> Path:
        """Built once, so that a whole run tests one state of the sources."""
        if (flavour, knobs) not in self._modules:
            self._modules[flavour, knobs] = cache.kernel(flavour).module(
                self._new_directory("module"), "rpcrdma.ko", f"RPCRDMA_KNOBS={int(knobs)}",
                overlay=self._overlay)
        return self._modules[flavour, knobs]

    def _booted_pair(self, flavour: str, machines: list[Machine]) -> Pair:
        if self._pair is None or self._booted_with != (flavour, machines):
            self.close()
            self._running = guests = guests_in(self._new_directory(flavour), *machines)
            self._pair = self._guests.enter_context(guest_pair(cache.kernel(flavour), *guests))
            self._booted_with = flavour, machines
        return self._pair

    def run(self, scenario: Scenario, setting: Setting) -> Tally | None:
        machines = scenario.machines(setting)
        for machine in machines:
            if machine.adapter:
                machine.adapter.check_fits(setting.flavour)
        module = (self._module(setting.flavour, scenario.needs_knobs)
                  if "ours" in setting.pairing else None)
        pair = self._booted_pair(setting.flavour, machines)
        case = Case(pair, setting, pair.client.directory)
        try:
            with post_mortem_on_failure(pair.client, pair.server):
                if self._loaded != (setting.pairing, module):
                    if module:
                        pair.send_module(module)
                    pair.load(setting.pairing)
                    self._loaded = setting.pairing, module
                case.reset()
                with adapters_checked(self._running, scenario.expects_dead_keys):
                    tally = scenario.run(case)
                pair.on_both(check_no_warning)
        except Skip:
            raise
        except Exception:
            # Nothing is known about these guests now, so scenarios need not clean up on failure.
            self.close()
            raise
        if scenario.spends_guests:
            self.close()
        return tally
