# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma close."""

import argparse
import errno
import time
from collections.abc import Iterator
from io import FileIO

from . import hosts, peers, record, tunables
from .arguments import Misuse, bounded
from .hosts import Hosts
from .module import RECORD, loaded_module
from .output import Exit, counted, print_json, printable
from .record import Fields
from .streams import complain
from .system import Unavailable

FILE = RECORD / "close"
DEFAULT_RATE = 20


def add_arguments(command: argparse.ArgumentParser) -> None:
    hosts.add_argument(command, "those of this peer")
    command.add_argument("--id", type=bounded(int, 1, 2**32 - 1), action="append", default=[],
                         help="the one with this ID; may be repeated")
    command.add_argument("--old-settings", action="store_true",
                         help="those that were made before a sysctl was changed")
    command.add_argument("--rate", type=bounded(float, 0.1, 10_000), default=DEFAULT_RATE,
                         help=f"connections in a second (default: {DEFAULT_RATE})")
    command.add_argument("--dry-run", action="store_true", help="only list them")


def _open() -> FileIO:
    if not FILE.exists():
        raise Unavailable(f"no connection can be closed: {loaded_module()}, and there is no {FILE}")
    try:
        # Unbuffered, since the module takes each ID in a write of its own.
        return FILE.open("wb", buffering=0)
    except OSError as error:
        raise _refusal(error) from error


def _refusal(error: OSError) -> Unavailable:
    if isinstance(error, PermissionError):
        return Unavailable("only an admin of this network namespace (CAP_NET_ADMIN) can close a "
                           "connection; run this as root")
    return Unavailable(f"the module did not close a connection: {error.strerror}")


def _close(file: FileIO, lines: list[Fields], rate: float) -> Iterator[Fields]:
    """One at a time, since each busy client comes straight back."""
    for number, line in enumerate(lines):
        if number:
            time.sleep(1 / rate)
        try:
            file.write(f"{line['id']}\n".encode())
        except FileNotFoundError:
            continue
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                raise _refusal(error) from error
            line = line | {"with_next_call": True}
        yield line


def _idle_hosts(texts: list[str], chosen: Hosts, lines: list[Fields]) -> Iterator[str]:
    """Why each of them closes nothing."""
    known: set[str] = set()
    up: set[str] = set()
    for line in record.without_listeners(lines):
        matching = chosen.matching(peers.host_of(line))
        (up if record.is_established(line) else known).update(matching)
    for text in dict.fromkeys(texts):
        if text not in up:
            yield (f"no connection with {text} is established" if text in known
                   else f"there is no connection with such a host: {text}")


def _idle_ids(ids: set[int], chosen: Hosts, lines: list[Fields]) -> Iterator[str]:
    """Why each of them closes nothing."""
    by_id = {line["id"]: line for line in lines}
    for number in sorted(ids):
        if not (line := by_id.get(number)):
            yield f"no such connection: {number}"
        elif line["role"] == "listener":
            yield f"{number} is a listener, which only nfsd can close"
        elif (host := peers.host_of(line)) not in chosen:
            yield f"connection {number} is with {host}, which is not among the hosts given"
        elif not record.is_established(line):
            yield f"connection {number} is not established, so there is nothing to close"


def _with_old_settings(lines: list[Fields]) -> tuple[list[Fields], list[int]]:
    """Those that a new connection brings up to date, and the IDs of those that need a new mount."""
    settings = record.settings()
    reads = {line["id"]: {tunable.read for tunable in tunables.outdated(line, settings)}
             for line in lines}
    return ([line for line in lines if reads[line["id"]] - {tunables.AT_MOUNT}],
            [number for number in reads if tunables.AT_MOUNT in reads[number]])


def _tell(lines: Iterator[Fields], verb: str, as_json: bool) -> list[Fields]:
    told = []
    for line in lines:
        peer, later = record.named_peer(line), "with_next_call" in line
        told.append({"id": line["id"], "role": line["role"], "peer": peer, "with_next_call": later})
        if not as_json:
            which = f"{line['id']}, to {'client' if line['role'] == 'server' else 'server'} {peer}"
            print(f"{which}, carries callbacks, and will close with its next Call." if later
                  else f"{verb} {which}.")
    return told


def run(args: argparse.Namespace) -> Exit:
    if not (args.hosts or args.id or args.old_settings):
        raise Misuse("say which connections: HOST, --id or --old-settings")
    chosen, ids, everything = Hosts(args.hosts), set(args.id), record.connections()
    named = [line for line in record.without_listeners(everything)
             if (not ids or line["id"] in ids) and peers.host_of(line) in chosen]
    lines, need_mount = _with_old_settings(named) if args.old_settings else (named, [])
    lines = list(filter(record.is_established, lines))
    if args.dry_run:
        verb = "Would close"
        closed = _tell(iter(lines), verb, args.json)
    else:
        verb = "Closed"
        with _open() as file:
            closed = _tell(_close(file, lines, args.rate), verb, args.json)

    if args.json:
        print_json({"dry_run": args.dry_run, "rate": args.rate, "connections": closed,
                    "need_new_mount": need_mount})
    else:
        pace = f", at {args.rate:g} in a second" if args.dry_run and len(closed) > 1 else ""
        later = sum(line["with_next_call"] for line in closed)
        print(f"{verb} {counted(len(closed) - later, 'connection')}{pace}"
              + (f", and {later} will follow." if later else "."))
        if later:
            print("The same command again closes at once, but nfsd may then revoke delegations.")
        if need_mount:
            print(f"Only a new mount changes rdma_slot_table_entries for "
                  f"{counted(len(need_mount), 'connection')}; 'nfsrdma settings' lists them.")
    misses = [*_idle_hosts(args.hosts, chosen, everything), *_idle_ids(ids, chosen, everything)]
    for miss in misses:
        complain(f"nfsrdma: {printable(miss)}")
    return Exit.TROUBLE if misses else Exit.WELL
