# SPDX-License-Identifier: GPL-2.0-only
"""What our module and the nfsrdma command say on a host."""

import json
from typing import Any

from . import cache
from .errors import check, wait_until
from .host import TOOLS, Host

RECORD = "/proc/net/rpcrdma"
NFSRDMA = f"{TOOLS}/nfsrdma"


def parse(text: str) -> list[dict[str, str]]:
    check(all(word.count("=") == 1 for word in text.split()), f"not key=value pairs:\n{text}")
    return [dict(word.split("=") for word in line.split()) for line in text.splitlines()]


def connections(host: Host, role: str) -> list[dict[str, str]]:
    return [line for line in parse(host.run(f"cat {RECORD}/connections")) if line["role"] == role]


def wall_clock(host: Host) -> float:
    return float(host.run("echo $EPOCHREALTIME"))


class Events:
    """From now on."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.after = 0
        self.after = max((int(event["seq"]) for event in self.all()), default=0)

    def all(self, kind: str = "", **fields: str) -> list[dict[str, str]]:
        wanted = {**fields, "event": kind} if kind else fields
        return [event for event in parse(self._host.run(f"cat {RECORD}/events"))
                if int(event["seq"]) > self.after and wanted.items() <= event.items()]

    def wait_for(self, kind: str, **fields: str) -> dict[str, str]:
        wait_until(lambda: self.all(kind, **fields), f"{kind} {fields} on {self._host.name}")
        return self.all(kind, **fields)[0]


class Log:
    """The module's lines in the kernel log, from now on."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._start = 0
        self._start = len(self.lines())

    def lines(self) -> list[str]:
        lines = (line.partition("] ")[2] for line in self._host.run("dmesg").splitlines())
        return [line for line in lines if line.startswith("rpcrdma: ")][self._start:]

    def wait_for(self, *parts: str) -> str:
        """Returns the first line that has all the parts."""
        def found() -> list[str]:
            return [line for line in self.lines() if all(part in line for part in parts)]

        wait_until(found, f"{parts} in the log of {self._host.name}")
        return found()[0]


def install_nfsrdma(host: Host) -> None:
    if host.run(f"[ -e {NFSRDMA} ] || echo missing"):
        host.send(cache.TOP / "scripts/nfsrdma", cache.TOP / "scripts/nfsrdmalib")
        host.run(f"python3 -m compileall -q {TOOLS}/nfsrdmalib")


def nfsrdma(host: Host, arguments: str, status: int = 0) -> str:
    install_nfsrdma(host)
    output, actual = host.attempt(f"{NFSRDMA} {arguments}")
    check(actual == status, f"nfsrdma {arguments} on {host.name} gave {actual}\n{output}")
    return output


def nfsrdma_json(host: Host, arguments: str, status: int = 0) -> Any:
    return json.loads(nfsrdma(host, f"{arguments} --json", status))


def doctor_finds(host: Host, arguments: str, name: str, *parts: str) -> str:
    """Checks for such a fault, with the parts in its message or advice. Returns the report."""
    report = nfsrdma(host, f"doctor {arguments}", 1)
    entries = [" ".join(entry.split()) for entry in report.replace("\n ", " ").splitlines()]
    check(any(entry.startswith(f"FAULT {name}: ") and all(part in entry for part in parts)
              for entry in entries), f"wanted a fault of {name} with {parts}:\n{report}")
    return report
