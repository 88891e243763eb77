# SPDX-License-Identifier: GPL-2.0-only
"""The command line."""

import argparse
import signal
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import VERSION, close, doctor, events, metrics, settings, status, top
from .arguments import Misuse, bounded
from .mounts import RDMA_PORT
from .output import Exit, print_json, printable
from .paths import apply, check, config, show, table
from .streams import Unwritable, complain, guard_stdout
from .system import Unavailable

EPILOG = """exit status:
  0  all is well
  1  doctor found a fault, status a connection that RPCs are waiting for,
     paths a path that fails or a mistake in the file, or close a host or an ID
     without an established connection
  2  the command line is wrong
  3  the information is not available, as with the in-tree module; a right is
     missing; the output could not be written; or 'paths check' could not check
     everything. A check that doctor skips does not change its status"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{self.format_usage()}{self.prog}: error: {printable(message)}")
        self.exit(Exit.MISUSE)


def _add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", default=argparse.SUPPRESS,
                         help="print JSON")


def _add_path_actions(paths: argparse.ArgumentParser) -> None:
    actions = paths.add_subparsers(metavar="ACTION", help="default: show")

    def add(name: str, run: Callable[[argparse.Namespace], Exit],
            summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        _add_json(action)
        action.set_defaults(run=run, parser=action)
        return action

    add("show", show.run, "show the table in force, with the state of each path")
    applying = add("apply", apply.run, "put the file's paths in force")
    checking = add("check", check.run, "try whether all pairs reach one server and export")
    for action in (applying, checking):
        action.add_argument("-f", "--file", type=Path, help=f"default: {config.DEFAULT_FILE}")
    checking.add_argument("export", nargs="?", type=check.parse_export, metavar="[SERVER:]/EXPORT",
                          help="default: those that are mounted")
    checking.add_argument("-p", "--port", type=bounded(int, 1, 65535),
                          help=f"the RDMA port (default: that of the mounts, or {RDMA_PORT})")


def _help(args: argparse.Namespace) -> Exit:
    if args.json:
        raise Misuse("help has no JSON")
    _parser().parse_args([*args.words, "--help"])
    return Exit.WELL


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="nfsrdma", description="Shows and explains NFS-over-RDMA connections.",
        epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"nfsrdma {VERSION}")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=status.run, parser=parser)
    commands = parser.add_subparsers(metavar="COMMAND", help="default: status")

    def add(name: str, run: Callable[[argparse.Namespace], Exit],
            summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary,
                                      description=f"{summary[0].upper()}{summary[1:]}.")
        if run is not _help:
            _add_json(command)
        command.set_defaults(run=run, parser=command)
        return command

    add("status", status.run, "show the module, the connections and their mount points")
    command = add("events", events.run, "show the history of connections, and why they failed")
    command.add_argument("-f", "--follow", action="store_true", help="wait for new events")
    top.add_arguments(add("top", top.run, "show each peer's load and latency, live"))
    doctor.add_arguments(add("doctor", doctor.run, "find faults, and say how to mend them"))
    metrics.add_arguments(add("metrics", metrics.run, "print metrics for Prometheus"))
    add("settings", settings.run, "show the sysctls, likely mistakes, and who has older values")
    close.add_arguments(add("close", close.run, "close connections, which clients then make anew"))
    _add_path_actions(add("paths", show.run, "show, apply or check the paths to each server"))
    command = add("help", _help, "show this help, or that of a command")
    command.add_argument("words", nargs="*", metavar="COMMAND")
    return parser


def _run(args: argparse.Namespace) -> Exit:
    try:
        result: Exit = args.run(args)
    except Misuse as mistake:
        parser: argparse.ArgumentParser = args.parser
        parser.error(str(mistake))
    except config.Invalid as invalid:
        if args.json:
            print_json({"error": str(invalid.mistakes[0]),
                        "mistakes": [mistake._asdict() for mistake in invalid.mistakes]})
        complain("\n".join(printable(str(mistake)) for mistake in invalid.mistakes))
        return Exit.TROUBLE
    except (Unavailable, table.Rejected) as reason:
        if args.json:
            print_json({"error": str(reason)})
        complain(f"nfsrdma: {printable(str(reason))}")
        return Exit.UNAVAILABLE if isinstance(reason, Unavailable) else Exit.TROUBLE
    return result


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        guard_stdout()
        return _run(_parser().parse_args())
    except Unwritable as reason:
        complain(f"nfsrdma: the output could not be written: {reason}")
        return Exit.UNAVAILABLE
