# SPDX-License-Identifier: GPL-2.0-only
"""What the client announces, and what it makes of a server's private data."""

from lib import mountstats
from lib.errors import check
from peer import nfs3, private_data
from peer.client_bench import SOURCE, run_client_tests
from peer.private_data import SMALLEST, Offer
from system.support.case import GUEST_SCRATCH, SYSCTLS

VERSIONS = ("3",)
# In a connection's acceptance on RoCE.
PRIVATE_DATA_ROOM = 196


def read_has_chunk(client, count):
    task, call = client.hold_read(count)
    client.answer(call)
    client.finish(task)
    check(task.result == SOURCE[:count], "wrong data")
    return call.header.has_chunks()


def write_has_chunk(client, count):
    client.do("write", client.path("written"), SOURCE[:count])
    return client.last_call(nfs3.WRITE).header.has_chunks()


def write_segments(call):
    return [segment.length for segment in call.header.writes[0]]


def check_thresholds(client, calls, replies):
    """To the KiB. The peer fails on any message that exceeds what it has announced."""
    for has_chunk, threshold in ((write_has_chunk, calls), (read_has_chunk, replies)):
        check(not has_chunk(client, threshold - 512) and has_chunk(client, threshold),
              f"{has_chunk.__name__}: the threshold is not {threshold}")


def test_announces_its_sizes(client):
    sizes = client.case.client.run(f"cat {SYSCTLS}/rdma_max_inline_{{write,read}}").split()
    client.ping()
    check(client.theirs == (*map(int, sizes), True), f"the client announces {client.theirs}")


def test_thresholds_of_each_connection(client):
    for offer in (Offer(1024, 3072), Offer(256 << 10, 1024), Offer(2048, 64 << 10)):
        client.start_over(offer, receives=4)
        client.ping()
        check_thresholds(client, min(offer.receive, client.theirs.send),
                         min(offer.send, client.theirs.receive))


def test_accepts_full_messages(client):
    for announce in (b"", Offer(256 << 10, 1024).encode()):
        client.start_over(SMALLEST, announce)
        task, call = client.hold_ping()
        size = client.theirs.receive if announce else 1024
        client.send(client.prepare(call).encode().ljust(size, b"\0"))
        client.finish(task)


def test_unusable_private_data(client):
    for announce in private_data.unusable(Offer(), PRIVATE_DATA_ROOM):
        client.start_over(SMALLEST, announce)
        check_thresholds(client, 1024, 1024)


def test_private_data_at_any_offset(client):
    offer = Offer(2048, 2048)
    for announce in private_data.unusual(offer, PRIVATE_DATA_ROOM):
        client.start_over(offer, announce)
        check_thresholds(client, 2048, 2048)


def test_ignores_reserved_bits(client):
    offer = Offer(2048, 2048)
    client.start_over(offer, offer.encode(reserved=0x7f))
    check_thresholds(client, 2048, 2048)


def test_room_for_the_pad(client):
    """Only for a server without private data, which may be old enough to write the pad."""
    for announce, lengths in ((SMALLEST.encode(), [5001]), (b"", [5001, 4])):
        client.start_over(SMALLEST, announce)
        task, call = client.hold_read(5001)
        check(write_segments(call) == lengths, f"offered {call.header}")
        client.answer(call)
        client.finish(task)
        check(task.result == SOURCE[:5001], "wrong data")


def test_segments_for_a_server_without_private_data(client):
    """Those of the in-tree client, on which such servers have come to rely."""
    client.start_over(SMALLEST, b"")
    task, call = client.hold_read(1 << 20)
    lengths = write_segments(call)
    check(max(lengths) == 120 << 10 and sum(lengths) == 1 << 20, f"offered {call.header}")
    client.answer(call)
    client.finish(task)
    check(task.result == SOURCE, "wrong data")


def test_nfs4_port(client):
    """Of the real server, with rpcbind stopped."""
    case, directory = client.case, f"{GUEST_SCRATCH}/default"
    case.server.run("kill -STOP $(pidof rpcbind)")
    try:
        case.client.run(f"mkdir {directory}; mount -t nfs -o rdma,vers=4.1,retry=0 "
                        f"{case.server.address}:{case.pair.export} {directory}")
    finally:
        case.server.run("kill -CONT $(pidof rpcbind)")
    stats = mountstats.read(case.client, directory)
    case.client.run(f"umount {directory}")
    check("port=20049" in stats.options and stats.transport["bind_count"] == 0, f"{stats}")


def run(case):
    return run_client_tests(case, globals())
