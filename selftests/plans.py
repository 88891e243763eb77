# SPDX-License-Identifier: GPL-2.0-only
"""Which scenarios each make target runs. Neighbouring rows share guests and modules."""

from typing import NamedTuple

from rig.pair import VERSIONS
from rig.scenario_runner import scenarios

OUR_PAIRINGS = ("ours/ours", "ours/stock", "stock/ours")


class Row(NamedTuple):
    kernel: str
    pairing: str
    version: str
    # Scenarios and groups of them.
    names: str
    # By default "short" on the debug kernel, and "full" on Debian's.
    form: str | None = None


QUICK = [
    Row("stock", "ours/ours", "3", "sweep symlinks deferred killed capture"),
    Row("stock", "ours/ours", "4.0", "large_directory delegation"),
    Row("stock", "ours/ours", "4.1", "fio delegation capture"),
    Row("stock", "ours/ours", "4.2", "sweep restart unload"),
    Row("stock", "ours/stock", "3", "large_directory restart"),
    Row("stock", "ours/stock", "4.0", "symlinks fio"),
    Row("stock", "ours/stock", "4.1", "sweep killed"),
    Row("stock", "ours/stock", "4.2", "delegation"),
    Row("stock", "stock/ours", "3", "fio deferred"),
    Row("stock", "stock/ours", "4.0", "sweep"),
    Row("stock", "stock/ours", "4.1", "symlinks delegation restart"),
    Row("stock", "stock/ours", "4.2", "large_directory killed"),
    Row("debug", "ours/ours", "3", "sweep deferred killed"),
    Row("debug", "ours/ours", "3", "conformance_table server_headers server_replies"),
    Row("debug", "ours/ours", "3", "client_replies"),
    Row("debug", "ours/ours", "4.2", "fio delegation restart unload"),
]

FULL = [
    *(Row("stock", pairing, version, "scenarios")
      for pairing in OUR_PAIRINGS for version in VERSIONS),
    Row("debug", "ours/ours", "3", "scenarios conformance"),
    Row("debug", "ours/ours", "4.2", "scenarios"),
    Row("debug", "ours/stock", "4.1", "sweep delegation"),
    Row("debug", "stock/ours", "4.1", "sweep delegation"),
]

# For each kernel series: every scenario once in each pairing, taking its NFS versions in turn.
MATRIX = [
    Row("stock", pairing, scenario.versions[(turn + shift) % len(scenario.versions)], scenario.name)
    for shift, pairing in enumerate(OUR_PAIRINGS)
    for turn, scenario in enumerate(scenarios().values()) if scenario.group == "scenarios"
] + [Row("stock", "ours/ours", "3", "largest_payload")]

SOAK_STOCK = [Row("stock", "ours/ours", "3", "faults idle")]
SOAK_DEBUG = [Row("debug", "ours/ours", "3", "faults", "full")]
