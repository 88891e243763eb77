# SPDX-License-Identifier: GPL-2.0-only
"""Two hosts share one file, over three connections. The server's host is the second client."""

from lib.errors import check
from system.support.addresses import remove_address

SECOND_ADDRESS = "192.0.2.11"
BLOCK = 70_001


def run(case):
    blocks = 6 if case.short else 30
    case.server.run(f"ip address add {SECOND_ADDRESS}/24 dev eth0; modprobe -a nfsv3 nfsv4; "
                    f"touch {case.on_server}/shared")
    # NFSv4 would find out that both addresses are one server, and use one connection.
    others = [(case.client, "3", SECOND_ADDRESS), (case.server, case.version, "")]
    with case.mounted():
        for host, version, server in others:
            host.run("mkdir -p /other; " + case.pair.mount_command(version, "", server, "/other"))
        users = [(case.client, case.pair.mount_point), *((host, "/other") for host, _, _ in others)]
        jobs = [host.start(f"""
            yes {number} | head -c {BLOCK} >/tmp/block{number} || true
            for block in $(seq {number} {len(users)} {blocks - 1}); do
                dd if=/tmp/block{number} of={point}/scenario/shared bs={BLOCK} seek=$block \\
                    oflag=direct conv=notrunc status=none
            done""") for number, (host, point) in enumerate(users)]
        for job in jobs:
            job.wait()

        wanted = "".join((f"{block % len(users)}\n" * BLOCK)[:BLOCK] for block in range(blocks))
        check(case.server.run(f"cat {case.on_server}/shared") == wanted, "the file is wrong")
        for host, point in users:
            read = host.run(f"dd if={point}/scenario/shared bs=1M iflag=direct status=none")
            check(read == wanted, f"{point} on {host.name} reads the file wrongly")
        accepted = case.server.run("rdma resource show cm_id state CONNECT")
        check(sum(":20049 dst-addr" in line for line in accepted.splitlines()) == len(users),
              f"the server does not have {len(users)} connections:\n{accepted}")
        case.pair.on_both(lambda host: host.run("umount /other"))
    remove_address(case.server, SECOND_ADDRESS)
