# SPDX-License-Identifier: GPL-2.0-only
"""What a test of the kernel's client is given: a mount of the peer in the server guest."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from lib import mountstats
from lib.errors import Skip, check
from lib.ktap import Tally
from system.support.case import GUEST_SCRATCH, Case

from . import nfs3
from .bench import ordinary_mount, run_subtests
from .relay import Relay
from .responder import Call, Responder
from .user import Task, User
from .verbs import Peer
from .xdr import words

PORT = 20050
MOUNT_POINT = f"{GUEST_SCRATCH}/mount"
SOURCE = os.urandom(40_003)
LINK_TARGET = os.urandom(501).hex().encode()[1:]
LISTING = [f"{'n' * 199}{number}" for number in range(10, 50)]


class ClientBench(Responder):
    """The mount holds "source", "link" and "listing", and the Calls of its mount are kept."""

    def __init__(self, case: Case, peer: Peer, relay: Relay, user: User) -> None:
        super().__init__(peer, relay)
        self.case = case
        self.user = user
        self.mount_calls: list[Call] = []

    @contextlib.contextmanager
    def mounted(self, version: str) -> Iterator[None]:
        """With caches that spare a test all Calls but those that it is about."""
        case = self.case
        options = f"rdma,port={PORT},vers={version},retry=0,nolock,actimeo=3600,nocto"
        self.start_over()
        self.do("shell", f"mkdir {MOUNT_POINT} && mount -t nfs -o {options} "
                         f"{case.server.address}:{case.on_server} {MOUNT_POINT} && "
                         f"cd {MOUNT_POINT} && test -r source -a -r listing -a -h link")
        self.mount_calls = self.calls
        yield
        self.start_over()
        unmount = self.user.start("shell", f"umount {MOUNT_POINT}")
        self.finish(unmount, outcome=None)
        check(unmount.outcome == "ok", "the peer could not be unmounted")

    @contextlib.contextmanager
    def alone(self) -> Iterator["ClientBench"]:
        """A new connection, and no task left over."""
        self.start_over()
        try:
            yield self
            check(not self.user.running, f"tasks are left: {self.user.running}")
        finally:
            if self.user.running:
                self.start_over()
                self.finish(*self.user.running.values(), outcome=None)

    def path(self, name: str = "") -> str:
        return f"{MOUNT_POINT}/{name}"

    def do(self, *command: str | int | bytes) -> bytes:
        task = self.user.start(*command)
        self.finish(task)
        return task.result

    def start_ping(self) -> Task:
        """One Call without chunks, which waits for no other."""
        return self.user.start("statfs", self.path())

    def ping(self) -> None:
        self.finish(self.start_ping())

    def hold_ping(self) -> tuple[Task, Call]:
        return self.start_ping(), self.take(nfs3.FSSTAT)

    def hold_read(self, length: int, offset: int = 0) -> tuple[Task, Call]:
        return self.user.start("read", self.path("source"), offset, length), self.take(nfs3.READ)

    def hold_listing(self) -> tuple[Task, Call]:
        task = self.user.start("listdir", self.path("listing"))
        while not (call := self.take()).header.reply:
            self.answer(call)
        return task, call

    def last_call(self, procedure: int) -> Call:
        return [call for call in self.calls if call.rpc.procedure == procedure][-1]

    def check_window(self, size: int) -> None:
        """The client sends that many Calls at a time and no more, and gets all Replies at once."""
        self.connection.keep_receives_posted(size + 2)
        tasks = [self.start_ping() for _ in range(size + 2)]
        calls = self.take_exactly(size)
        results = self.relay.reply_to(calls[0].message)[4:]
        self.connection.burst(self.prepare(call, words(call.header.xid) + results)
                              for call in calls)
        self.finish(*tasks)

    def counters(self) -> dict[str, int]:
        return mountstats.read(self.case.client, MOUNT_POINT).transport


def run_client_tests(case: Case, namespace: dict[str, Any], version: str = "3") -> Tally:
    """The ordinary mount must be NFSv3: two of NFSv4 would share one connection."""
    if case.pairing.client != "ours":
        raise Skip("the stock client is known to break some of these rules")
    export = f"{case.server.address}:{case.pair.export}"
    case.server.run(f"""
        exportfs -o rw,no_root_squash,no_subtree_check,insecure,fsid=1 {export}
        cd {case.on_server}; cat >source; ln -s {LINK_TARGET.decode()} link
        mkdir listing; cd listing; for name in {' '.join(LISTING)}; do : >$name; done""",
                    stdin=SOURCE)
    relay, user, peer = Relay(case.server), User(case.client), Peer(case.server)
    bench = ClientBench(case, peer, relay, user)
    with (relay.dialogue.running(), user.dialogue.running(), peer.dialogue.running(),
          ordinary_mount(case) as bystander):
        peer.ask("listen", case.server.address, PORT)
        with bench.mounted(version):
            tally = run_subtests(namespace, bystander, bench.alone)
    case.server.run(f"exportfs -u {export}")
    return tally
