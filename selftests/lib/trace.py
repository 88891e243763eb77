# SPDX-License-Identifier: GPL-2.0-only
"""Kernel tracepoints, as proof that what a scenario provokes has really happened."""

import contextlib
import re
from collections.abc import Iterator

from .errors import check
from .host import Host

INSTANCES = "/sys/kernel/tracing/instances"
# It ends as the run's own TMPDIR does, if there is one.
INSTANCE = INSTANCES + "/rpcrdma-tests${TMPDIR##*.}"


def field(text: str, name: str) -> str:
    """The value of name=value in an event's text."""
    values: list[str] = re.findall(rf"\b{name}=(\S+)", text)
    check(values, f"no {name} in the trace event: {text}")
    return values[0]


class Trace:
    def __init__(self, host: Host) -> None:
        self._host = host

    def events(self) -> list[tuple[str, str]]:
        """The name and the text of each event so far, in order."""
        text = self._host.run(f"cat {INSTANCE}/trace")
        kept = re.search(r"entries-written: (\d+)/(\d+)", text)
        check(kept and kept[1] == kept[2], f"the trace buffer of {self._host.name} overflowed")
        return re.findall(r"\d+\.\d+: (\w+): (.*)", text)

    def find(self, name: str) -> list[str]:
        return [text for event, text in self.events() if event == name]


@contextlib.contextmanager
def tracing(host: Host, *events: str, only: str = "") -> Iterator[Trace]:
    """Events are named as system/event. only is a filter, in the kernel's syntax."""
    host.run(f"""
        mkdir {INSTANCE}
        # Recording task names would patch the running scheduler: see guest-init.sh.
        echo norecord-cmd >{INSTANCE}/trace_options
        for event in {' '.join(events)}; do
            echo '{only or 0}' >{INSTANCE}/events/$event/filter
            echo 1 >{INSTANCE}/events/$event/enable
        done""")
    yield Trace(host)
    host.run(f"rmdir {INSTANCE}")
