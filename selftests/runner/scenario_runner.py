# SPDX-License-Identifier: GPL-2.0-only
"""Gives each scenario the guests and the modules that it needs."""

import contextlib
import tempfile
from pathlib import Path

from guest.adapter.checks import adapters_checked
from guest.pair import Pair, Pairing, guest_pair, guests_in
from guest.qemu import Guest, Machine
from lib import cache
from lib.errors import Skip
from lib.kernel_log import check_no_warning, post_mortem_on_failure
from lib.ktap import Tally
from system.support.case import Case, Setting

from .scenario import Scenario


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
        if scenario.spends_guests or (tally and tally["failed"]):
            self.close()
        return tally
