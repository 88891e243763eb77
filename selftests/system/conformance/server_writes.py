# SPDX-License-Identifier: GPL-2.0-only
"""However a COMPOUND brings the data of its WRITEs, the file gets the right bytes or none.

nfsd takes data that lies beyond the head of a Call from the start of its page. The head is what
comes before the first Read chunk, or the first page of a Long Call.
"""

import hashlib
import itertools
from collections.abc import Callable

from lib.errors import check
from peer import nfs4
from peer.private_data import Offer
from peer.server_bench import LINK_TARGET, SOURCE, run_server_tests
from peer.session import Session
from peer.xdr import opaque

VERSIONS = ("3",)
PAGE = 4096
# From the data of one WRITE to that of the next.
BETWEEN = len(nfs4.write(0, b""))
BOTH = (False, True)


class Trials:
    """Each has a file of its own. All are compared with the server's files in the end."""

    def __init__(self, server):
        self.link = server.connect(Offer(send=8192))
        self.compound: Callable[..., bytes] = nfs4.compound
        self._server = server
        self._wanted = {}
        self._refused = 0

    def first_start(self):
        """Where the data of the first WRITE starts."""
        return len(nfs4.compound(nfs4.putfh(self._server.source), nfs4.write(0, b"")))

    def write(self, sizes, chunked, before=(), before_chunks=(), **form):
        name, file = self._server.new_file(self.link)
        offsets = [0, *itertools.accumulate(sizes)]
        items = [SOURCE[start:end] for start, end in itertools.pairwise(offsets)]
        message = self.compound(*before, nfs4.putfh(file), *map(nfs4.write, offsets, items))
        call = self.link.frame(message, *before_chunks, *itertools.compress(items, chunked), **form)
        head = PAGE if form.get("long") else call.reads[0][0] if call.reads else len(message)
        starts = [message.rindex(opaque(item)) + 4 for item in items]
        what = f"WRITEs of {sizes} at {starts}, in chunks {chunked}, {form}"

        reply = self.link.attempt(call)
        if reply:
            nfs4.results(reply.message)
        else:
            self._refused += 1
            check(any(start > head and (start - head) % PAGE for start in starts),
                  f"refused, though nfsd can store it: {what}")
        self._wanted[name] = what, b"".join(items) if reply else b""
        return reply

    def check_files(self):
        case = self._server.case
        sums = case.server.run(f"cd {case.on_server}; sha256sum {' '.join(self._wanted)}").split()
        found = dict(zip(sums[1::2], sums[::2]))
        wrong = [what for name, (what, data) in self._wanted.items()
                 if found[name] != hashlib.sha256(data).hexdigest()]
        case.note(f"{len(found)} Calls: {self._refused} refused, {len(wrong)} stored wrongly")
        check(not wrong, "\n".join(["the server's file differs after:", *wrong]))


def test_one_write(server):
    trials = Trials(server)
    for size, chunked, long in itertools.product((1, 5001, 20_002), BOTH, BOTH):
        if chunked or long or size < 8000:
            check(trials.write([size], [chunked], long=long), "a single WRITE was refused")
    trials.check_files()


def test_two_writes(server):
    """After the last two of these sizes, the second WRITE's data starts on a page of the first
    chunk. Inline, it always starts in the head."""
    trials = Trials(server)
    for first, chunked in itertools.product((100, 1001, PAGE, PAGE - BETWEEN, PAGE - BETWEEN - 3),
                                            itertools.product(BOTH, BOTH)):
        for with_pad in BOTH if first % 4 and any(chunked) else (False,):
            trials.write([first, 5001 if chunked[1] else 3001], chunked, with_pad=with_pad,
                         segments=2)
    trials.check_files()


def test_two_writes_in_a_long_call(server):
    """The second WRITE's data starts in the first page, around its end, and around the next's."""
    trials = Trials(server)
    starts = (1000, PAGE - 4, PAGE, PAGE + 4, 2 * PAGE - 4, 2 * PAGE)
    for start, chunked in itertools.product(starts, itertools.product(BOTH, BOTH)):
        first = start - BETWEEN - trials.first_start()
        trials.write([first - 1, 5001], chunked, long=True, segments=2)
    trials.check_files()


def test_only_the_last_write_is_misplaced(server):
    trials = Trials(server)
    session = Session(trials.link, back_channel=False)
    trials.write([PAGE - BETWEEN, 2 * PAGE - BETWEEN, 1001], [True] * 3)
    trials.write([PAGE - BETWEEN, 1001, 1001], [True] * 3)
    trials.compound = session.compound
    trials.write([PAGE - BETWEEN, 1001], [True, False])
    # The session's sequence does not survive a refusal, so this comes last.
    trials.write([PAGE - BETWEEN, 1001, 1001], [True, False, False])
    session.destroy()
    trials.check_files()


def test_write_after_another_item(server):
    """A refused Call must not make its link either."""
    trials = Trials(server)
    made = []
    for number, (target, link_chunked, chunked, long) in enumerate(
            itertools.product((LINK_TARGET, (4 * LINK_TARGET)[:4001]), BOTH, BOTH, BOTH)):
        before = nfs4.putfh(server.directory), nfs4.create_link(f"made{number:02}", target)
        if trials.write([3001], [chunked], before, [target] * link_chunked, long=long):
            made.append(f"made{number:02}")
    trials.check_files()
    found = server.case.server.run(f"cd {server.case.on_server}; echo made*").split()
    check(found == made, f"the links are {found}, not {made}")


def run(case):
    return run_server_tests(case, globals())
