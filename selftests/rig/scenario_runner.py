# SPDX-License-Identifier: GPL-2.0-only
"""Runs scenarios one after another, and boots a new pair only when it has to."""

import contextlib
import importlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import cache
from .case import Case
from .errors import Skip
from .kernel_log import check_no_warning, post_mortem_on_failure
from .pair import VERSIONS, Pair, Pairing, guest_pair, guests_in


class Scenario(NamedTuple):
    name: str
    run: Callable[[Case], None]
    versions: tuple[str, ...]


def _import_scenario(name: str) -> Scenario:
    module = importlib.import_module(f"scenarios.{name}")
    return Scenario(name, module.run, getattr(module, "VERSIONS", VERSIONS))


def scenarios() -> dict[str, Scenario]:
    files = sorted((cache.TOP / "selftests/scenarios").glob("[a-z]*.py"))
    return {file.stem: _import_scenario(file.stem) for file in files}


class ScenarioRunner:
    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._modules: dict[str, Path] = {}
        self._guests = contextlib.ExitStack()
        self._pair: Pair | None = None
        self._flavour = ""
        self._pairing: Pairing | None = None

    def close(self) -> None:
        self._pair = self._pairing = None
        self._guests.close()

    def _new_directory(self, prefix: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self._logs))

    def _module(self, flavour: str) -> Path:
        """Built once, so that a whole run tests one state of the sources."""
        if flavour not in self._modules:
            self._modules[flavour] = cache.kernel(flavour).module(self._new_directory("module"))
        return self._modules[flavour]

    def _booted_pair(self, flavour: str) -> Pair:
        if self._pair is None or self._flavour != flavour:
            self.close()
            guests = guests_in(self._new_directory(flavour))
            self._pair = self._guests.enter_context(guest_pair(cache.kernel(flavour), *guests))
            self._flavour = flavour
        return self._pair

    def run(self, scenario: Scenario, version: str, pairing: Pairing, flavour: str) -> None:
        module = self._module(flavour) if "ours" in pairing else None
        pair = self._booted_pair(flavour)
        case = Case(pair, pairing, version, flavour == "debug", pair.client.directory)
        try:
            with post_mortem_on_failure(pair.client, pair.server):
                if pairing != self._pairing:
                    if module:
                        pair.send_module(module)
                    pair.load(pairing)
                    self._pairing = pairing
                case.reset()
                scenario.run(case)
                pair.on_both(check_no_warning)
        except Skip:
            raise
        except Exception:
            # Nothing is known about these guests now, so scenarios need not clean up on failure.
            self.close()
            raise
