# SPDX-License-Identifier: GPL-2.0-only
"""The options that name two hosts of the user's, and the pair that they make."""

import argparse
import contextlib
import secrets
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial

from lib import cache
from lib.errors import ENDING_SIGNALS, Failure, check
from lib.host import TOOLS

from . import checks
from .host import RemoteHost, connected
from .pair import RemotePair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("two hosts, reached by ssh as root").add_argument
    add("--client", required=True, metavar="DESTINATION", help="as ssh takes it, such as root@a")
    add("--server", required=True, metavar="DESTINATION")
    add("--export", required=True, metavar="DIRECTORY",
        help="on the server, exported rw,no_root_squash")
    add("--mount", required=True, metavar="DIRECTORY", help="on the client, and empty")
    add("--server-address", metavar="ADDRESS", help="for RDMA; default: the name that ssh uses")
    add("--ssh-config", metavar="FILE", help="as ssh -F")
    add("--ssh-option", metavar="NAME=VALUE", action="append", default=[], help="as ssh -o")
    add("--disruptive", action="store_true",
        help="allow restarting nfsd, stalling rpc.mountd and swapping modules")
    add("--module", metavar="FILE", help="where both hosts have our rpcrdma.ko, for swapping")


@contextlib.contextmanager
def remote_pair(args: argparse.Namespace) -> Iterator[RemotePair]:
    """Checked, with the test tools, and with nothing mounted. Afterwards it is as it was found."""
    checks.check_path(args.export, "the export")
    checks.check_path(args.mount, "the mount point")
    if args.module:
        check(args.disruptive, "--module is of use only with --disruptive")
        checks.check_path(args.module, "the module")
    options = ["-F", args.ssh_config] if args.ssh_config else []
    options += [f"-o{option}" for option in args.ssh_option]
    # Chosen here, so that we know what to remove however early we are interrupted.
    name = f"rpcrdma-tests.{secrets.token_hex(8)}"

    with (connected("client", args.client, options, f"/tmp/{name}") as client,
          connected("server", args.server, options, f"/tmp/{name}") as server):
        pair = _checked_pair(client, server, args, name)
        directories = ((server, pair.export), (server, server.temporary),
                       (client, client.temporary))
        with _finally(*pair.restoring_steps(), *(partial(_remove, *each) for each in directories)):
            for host, directory in directories:
                check(host.succeeds(f"mkdir -m 700 {directory}"),
                      f"cannot make {directory} on the {host.name}")
            for host in (client, server):
                host.forget_kernel_log()
                _install_tools(host, args.module)
            pair.has_our_module = bool(args.module)
            _try_mount(pair)
            yield pair


def _checked_pair(client: RemoteHost, server: RemoteHost, args: argparse.Namespace,
                  name: str) -> RemotePair:
    for host in (client, server):
        checks.check_host(host, args.disruptive)
        if args.module:
            checks.check_module_file(host, args.module)
    checks.check_distinct(client, server)
    export = checks.real_directory(server, args.export, "the export")
    nfs4_root = checks.check_server(server, export)
    client.address, server.address = checks.addresses(
        client, args.server_address or server.ssh_host_name())
    point = checks.real_directory(client, args.mount, "the mount point")
    checks.check_mount_point(client, point, server.address)
    return RemotePair(client, server, f"{export.rstrip('/')}/{name}", nfs4_root, point,
                      args.disruptive)


def _install_tools(host: RemoteHost, module: str | None) -> None:
    host.send(cache.TOP / "scripts/swap-module.sh",
              *(cache.TOP / "selftests/guest/workloads").glob("*.py"))
    check(host.succeeds(f"test -x {TOOLS}/swap-module.sh"),
          f"programs cannot run from /tmp on the {host.name}; is it mounted noexec?")
    if module:
        host.run(f"cp {module} {TOOLS}/rpcrdma.ko")


def _try_mount(pair: RemotePair) -> None:
    check(pair.versions, "the server offers neither NFSv3 nor NFSv4")
    try:
        pair.mount(pair.versions[0])
        pair.client.run(f"cd {pair.mount_point}; touch probe; rm probe")
    except Failure as failure:
        raise Failure(f"the client cannot write to the export over RDMA. Is {pair.server.address} "
                      "the server's RDMA address, and is the export rw,no_root_squash for "
                      f"{pair.client.address}?\n{failure}") from None
    pair.unmount()


def _remove(host: RemoteHost, directory: str) -> None:
    host.run(f"rm -rf --one-file-system {directory}", 600)


@contextlib.contextmanager
def _finally(*steps: Callable[[], None]) -> Iterator[None]:
    """Takes every step, whatever signal comes and whichever fails, and hides no earlier error."""
    clean = True
    try:
        yield
    finally:
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in ENDING_SIGNALS}
        for step in steps:
            try:
                step()
            except Failure as failure:
                clean = False
                print(f"error: while cleaning up: {failure}", file=sys.stderr)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    check(clean, "the hosts are not as they were found; see above")
