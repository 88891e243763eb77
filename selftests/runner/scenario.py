# SPDX-License-Identifier: GPL-2.0-only
"""Finds the scenarios, and reads what each declares about itself."""

import difflib
import functools
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from guest.adapter.device import DEVICES, Adapter
from guest.pair import PAIRINGS, VERSIONS
from guest.qemu import Machine
from lib import cache
from lib.errors import check
from lib.ktap import Tally
from system.support.case import Case, Setting

from .definitions import check_all_used, defined_in

# Folders of selftests/system.
GROUPS = ("io", "faults", "features", "diagnoses", "conformance", "paths", "ganesha")
# The other groups name the guests' interfaces, devices and addresses, and change them.
PORTABLE_GROUP = "io"


class Scenario(NamedTuple):
    """A file with run(case). It may set the other fields, in capitals."""
    name: str
    group: str
    run: Callable[[Case], Tally | None]
    versions: tuple[str, ...]
    kernels: tuple[str, ...]
    pairings: tuple[str, ...]
    # The module is built with selftests/guest/knobs.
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


def _defaults(module: ModuleType, group: str) -> dict[str, Any]:
    """Of each setting. That of a tuple holds all the values that are allowed."""
    return {
        "VERSIONS": VERSIONS, "KERNELS": cache.FLAVOURS, "PAIRINGS": tuple(PAIRINGS),
        "NEEDS_KNOBS": False, "MACHINE": Machine(),
        "SERVER_MACHINE": getattr(module, "MACHINE", Machine()),
        "EXPECTS_DEAD_KEYS": False, "SPENDS_GUESTS": False, "DISRUPTIVE": True,
        "NEEDS_GUESTS": ("" if group == PORTABLE_GROUP
                         else "it assumes their soft-RoCE and their network"),
    }


def _check_names(file: Path, settings: Sequence[str]) -> None:
    for name in defined_in(file):
        for alike in difflib.get_close_matches(name, settings, n=1, cutoff=0.9):
            check(name == alike, f"{file}: {name} is no setting; did you mean {alike}?")
    check_all_used(file, ["run", *settings])


def _check_value(file: Path, name: str, value: Any, default: Any) -> None:
    check(type(value) is type(default),
          f"{file}: {name} must be a {type(default).__name__}, not {value!r}")
    if type(default) is tuple:
        check(value and set(value) <= set(default),
              f"{file}: {name} must be some of {default}, not {value}")


def _run_counted(module: ModuleType, case: Case) -> Tally:
    """A failed subtest shows only in the tally."""
    tally: Tally = module.run(case)
    check(tally, f"run() of {module.__name__} must return the tally of its test_* functions")
    return tally


def scenario_in(module: ModuleType, group: str) -> Scenario:
    file = Path(str(module.__file__))
    defaults = _defaults(module, group)
    check(hasattr(module, "run"), f"{file} has no run(case)")
    _check_names(file, list(defaults))
    fields = {}
    for name, default in defaults.items():
        fields[name.lower()] = value = getattr(module, name, default)
        _check_value(file, name, value, default)
    has_subtests = any(name.startswith("test_") for name in defined_in(file))
    run = functools.partial(_run_counted, module) if has_subtests else module.run
    return Scenario(file.stem, group, run, **fields)


def files_by_name(directory: Path, groups: Sequence[str]) -> dict[str, Path]:
    for file in directory.rglob("*.py"):
        check(file.stem == "__init__" or str(file.parent.relative_to(directory)) in
              (*groups, "support"), f"{file} is in none of the groups {', '.join(groups)}")
    files: dict[str, Path] = {}
    for group in groups:
        found = sorted(file for file in (directory / group).glob("*.py") if file.stem != "__init__")
        check(found, f"{directory / group} has no scenario")
        for file in found:
            check(file.stem not in files, f"{files.get(file.stem)} and {file} have one name")
            check(file.stem not in groups, f"{file} has the name of a group")
            files[file.stem] = file
    return files


@functools.cache
def scenarios() -> dict[str, Scenario]:
    return {name: scenario_in(importlib.import_module(f"system.{file.parent.name}.{name}"),
                              file.parent.name)
            for name, file in files_by_name(cache.TOP / "selftests/system", GROUPS).items()}


def scenarios_named(name: str) -> list[Scenario]:
    """One scenario, or those of a group."""
    found = [one for one in scenarios().values() if name in (one.name, one.group)]
    check(found, f"there is no scenario or group '{name}'")
    return found
