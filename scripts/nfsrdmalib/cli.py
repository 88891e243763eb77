# SPDX-License-Identifier: GPL-2.0-only
"""The command line."""

import argparse
import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import VERSION, doctor, events, metrics, status, top
from .arguments import bounded
from .mounts import RDMA_PORT
from .output import Exit, print_json, printable
from .paths import apply, check, config, show, table
from .system import Unavailable

EPILOG = """exit status:
  0  all is well
  1  doctor found a fault, status a connection that RPCs are waiting for, or
     paths a path that fails or a mistake in the file
  2  the command line is wrong
  3  the information is not available, as with the in-tree module, or a check
     of paths could not run"""


def _add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", default=argparse.SUPPRESS,
                         help="print JSON")


def _add_path_actions(paths: argparse.ArgumentParser) -> None:
    actions = paths.add_subparsers(metavar="ACTION", help="default: show")

    def add(name: str, run: Callable[[argparse.Namespace], Exit],
            summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        _add_json(action)
        action.set_defaults(run=run)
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nfsrdma", description="Shows and explains NFS-over-RDMA connections.",
        epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"nfsrdma {VERSION}")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=status.run)
    commands = parser.add_subparsers(metavar="COMMAND", help="default: status")

    def add(name: str, run: Callable[[argparse.Namespace], Exit],
            summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=f"Shows {summary}.")
        _add_json(command)
        command.set_defaults(run=run)
        return command

    add("status", status.run, "the module, and each connection with its mount points")
    command = add("events", events.run, "the history of connections, and why they failed")
    command.add_argument("-f", "--follow", action="store_true", help="wait for new events")
    command = add("top", top.run, "live rates, credit use and stalls")
    command.add_argument("-d", "--interval", type=bounded(float, 0.1, 3600), default=1.0,
                         metavar="SECONDS", help="time between samples (default: 1)")
    command.add_argument("-n", "--count", type=bounded(int, 1, 1e9), help="stop after so many")
    command = add("doctor", doctor.run, "the faults on the path to a server, and their cures")
    doctor.add_arguments(command)
    add("metrics", metrics.run, "counters in the Prometheus text format")
    command = add("paths", show.run, "the paths to each server, and applies or checks them")
    _add_path_actions(command)
    return parser


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    args = _parser().parse_args()
    try:
        result: Exit = args.run(args)
    except config.Invalid as invalid:
        if args.json:
            print_json({"error": str(invalid.mistakes[0]),
                        "mistakes": [mistake._asdict() for mistake in invalid.mistakes]})
        for mistake in invalid.mistakes:
            print(printable(str(mistake)), file=sys.stderr)
        return Exit.TROUBLE
    except (Unavailable, table.Rejected) as reason:
        if args.json:
            print_json({"error": str(reason)})
        print(f"nfsrdma: {reason}", file=sys.stderr)
        return Exit.UNAVAILABLE if isinstance(reason, Unavailable) else Exit.TROUBLE
    return result
