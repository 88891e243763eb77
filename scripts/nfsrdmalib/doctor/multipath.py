# SPDX-License-Identifier: GPL-2.0-only
"""The table of paths: is it the file's, do its paths work, and does a transport wait?"""

from collections.abc import Iterator

from .. import record
from ..module import loaded_module
from ..output import duration
from ..paths import address, config, show, table
from ..paths.config import DEFAULT_FILE, Pair
from ..system import Unavailable, ask_iproute2
from . import path
from .devices import ports
from .finding import Finding, fault, ok, warning
from .target import Scope

APPLY = "Run 'nfsrdma paths apply'."
WAIT_ADVICE = ("It goes on when a path with its old local address is back. NFSv4.1 and later move "
               "at once. A 'hold' in the server's section lets it move, at the risk that a Call "
               "runs twice.")


def check_file() -> Iterator[Finding]:
    in_force = table.normalised(table.in_force())
    if config.is_absent(DEFAULT_FILE):
        if in_force:
            yield warning(f"paths are in force, but there is no {DEFAULT_FILE}",
                          "They end when the module is unloaded. Write them into that file.")
        return
    try:
        wanted = table.normalised(config.read(DEFAULT_FILE, table.limits()))
    except config.Invalid as invalid:
        if isinstance(invalid.__cause__, PermissionError):
            raise Unavailable(f"{invalid.mistakes[0]}; run this as root") from invalid
        for mistake in invalid.mistakes:
            yield fault(str(mistake), "Mend it, or the next boot leaves every mount with one path.")
        return
    if not table.FILE.exists():
        if wanted:
            yield warning(f"{DEFAULT_FILE} is not in force: {loaded_module()}",
                          "Only this release's module, or a later one, has paths.")
    elif differing := sorted(name for name in {*wanted, *in_force}
                             if wanted.get(name) != in_force.get(name)):
        yield warning(f"{DEFAULT_FILE} differs from the table in force for {', '.join(differing)}",
                      APPLY)
    else:
        yield ok(f"{DEFAULT_FILE} is in force")


def check_states(scope: Scope) -> Iterator[Finding]:
    for line in show.explained_paths():
        if not scope.includes(line["server"]):
            continue
        name = f"path {line['path']} of {line['server']} ({table.pair_of(line)})"
        if line["state"] == "down":
            yield fault(f"{name} has been down for {duration(line['state_ms'])}: "
                        f"{line['last_error_text']}",
                        "The module keeps trying it. 'nfsrdma paths check' tries it now.")
        else:
            yield ok(f"{name} is {line['state']}")


def check_waits(scope: Scope) -> Iterator[Finding]:
    for line in record.connections() if table.FILE.exists() else []:
        if show.waits(line) and scope.covers(line):
            text = (f"transport {line['id']} to {line['server']} waits: "
                    f"{show.explanations(line, {})['waits_for_text']}")
            yield (warning(text, "It goes on by itself.") if line["waits_for"] == "hold"
                   else fault(text, WAIT_ADVICE))


def check_pair(pair: Pair) -> Iterator[Finding]:
    if pair.local == address.ANY:
        yield from path.check_mtu(pair.remote)
        return
    interface = address.interface_with(pair.local, ask_iproute2("ip", "address", "show"))
    serving = [port for port in ports() if interface in port.interfaces]
    if not interface:
        yield fault(f"this host does not have {pair.local}, so the path {pair} cannot work",
                    f"Give a port that address, or mend {DEFAULT_FILE}.")
    elif not (active := [port for port in serving if port.state == "ACTIVE"]):
        yield fault(f"the path {pair} uses {interface}, which has no active RDMA port",
                    "Bring its port up." if serving else
                    f"For soft-RoCE: 'rdma link add NAME type rxe netdev {interface}'.")
    else:
        yield from path.check_mtu_through(interface, active[0], pair.remote, pair.local)
