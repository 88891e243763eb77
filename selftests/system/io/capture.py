# SPDX-License-Identifier: GPL-2.0-only
"""tshark, an independent decoder, finds every form of message and none malformed."""

from lib.capture import packets
from lib.errors import check

NEEDS_GUESTS = "QEMU captures the packets"
# Display filters, each of which must match.
EXPECTED = {
    "connection request": "infiniband.cm.req",
    "Short message": "rpcordma.msg_type == 0 && nfs && rpcordma.reads_count == 0 "
                     "&& rpcordma.writes_count == 0 && rpcordma.reply_count == 0",
    "Read chunk": "rpcordma.reads_count > 0",
    "Write chunk": "rpcordma.writes_count > 0",
    "Long Reply": "rpcordma.msg_type == 1 && rpcordma.reply_count > 0",
}
FORBIDDEN = "_ws.malformed || rpcordma.version != 1 || rpcordma.msg_type > 1"


def run(case):
    case.server.run(f"""
        cd {case.on_server}; mkdir listing; seq -f listing/%0200g 100 | xargs touch
        ln -s $(printf %04001d 0) link""")
    pcap = case.logs / "link.pcap"
    with case.server.capture(pcap), case.mounted():
        for size in (1, 1001, 4097, 20_002, 300_003):
            case.check_round_trip(str(size), size)
        case.client.run(f"cd {case.on_client}; ls listing; ln -s $(readlink link) copy")

    bad = packets(pcap, FORBIDDEN)
    check(not bad, "\n".join([f"bad packets in {pcap}:", *bad[:20]]))
    for name, display_filter in EXPECTED.items():
        check(packets(pcap, display_filter), f"no {name} in {pcap}")
