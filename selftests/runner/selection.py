# SPDX-License-Identifier: GPL-2.0-only
"""Turns rows of names into cases to run. Whatever would select nothing is an error."""

from collections.abc import Sequence
from typing import NamedTuple

from guest.adapter.device import DEVICES, SOFT_ROCE
from guest.pair import PAIRINGS, VERSIONS
from lib import cache
from lib.errors import Failure, Skip, check
from system.support.case import FORMS, Setting

from .scenario import Scenario, scenarios_named


class Row(NamedTuple):
    kernel: str
    pairing: str
    version: str
    # Scenarios and groups of them.
    names: str
    # By default "short" on the debug kernel, and "full" on Debian's.
    form: str | None = None
    # One of DEVICES.
    device: str = SOFT_ROCE

    def setting(self) -> Setting:
        for field, allowed in (("kernel", cache.FLAVOURS), ("pairing", PAIRINGS),
                               ("version", VERSIONS), ("form", (*FORMS, None)),
                               ("device", DEVICES)):
            value = getattr(self, field)
            check(value in allowed,
                  f"{self}: the {field} '{value}' is none of {', '.join(filter(None, allowed))}")
        short = self.form == "short" if self.form else self.kernel == "debug"
        return Setting(self.kernel, PAIRINGS[self.pairing], self.version, short, self.device)

    def options(self) -> str:
        return (f"--nfs {self.version} --pairing {self.pairing} --kernel {self.kernel}"
                + (f" --form {self.form}" if self.form else "")
                + (f" --device {self.device}" if self.device != SOFT_ROCE else ""))


class Choice(NamedTuple):
    # The arguments that run it alone.
    name: str
    scenario: Scenario
    setting: Setting


def choose(rows: Sequence[Row]) -> list[Choice]:
    """Each name must apply to at least one of the rows that have it."""
    chosen = []
    applied = set()
    for row in rows:
        setting = row.setting()
        check(row.names.split(), f"{row} names nothing")
        for name in row.names.split():
            for scenario in scenarios_named(name):
                if scenario.applies_to(setting):
                    chosen.append(Choice(f"{scenario.name} {row.options()}", scenario, setting))
                    applied.add(name)
    for row in rows:
        for name in row.names.split():
            others = ", nor to the other cases asked for" if len(rows) > 1 else ""
            check(name in applied, f"'{name}' does not apply to {row.options()}{others}")
    return chosen


def _check_device_fits(row: Row) -> None:
    try:
        if adapter := DEVICES[row.device]:
            adapter.check_fits(row.kernel)
    except Skip as reason:
        raise Failure(f"{row} would always be skipped: {reason}") from None


def planned(plan: Sequence[Row]) -> list[Choice]:
    """Each name must apply to its own row."""
    chosen = []
    for row in plan:
        chosen += choose([row])
        _check_device_fits(row)
    return chosen
