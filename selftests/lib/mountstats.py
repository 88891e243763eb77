# SPDX-License-Identifier: GPL-2.0-only
"""One mount's part of /proc/self/mountstats."""

import re
from dataclasses import dataclass

from .errors import check
from .host import Host

# In the order of the "xprt: rdma" line, by the names that nfs-utils gives them.
FIELDS = """port bind_count connect_count connect_time idle_time rpcsends rpcreceives badxids
    inflightsends backlogutil read_segments write_segments reply_segments total_rdma_req
    total_rdma_rep pullup fixup hardway failed_marshal bad_reply nomsg_calls recovered_mrs
    orphaned_mrs allocated_mrs local_invalidates empty_sendctx_q reply_waits_for_send""".split()


@dataclass(frozen=True)
class MountStats:
    options: list[str]
    # Several with nconnect.
    transports: list[dict[str, int]]
    operations: dict[str, int]
    # Transmissions beyond the first, of the RPCs that have ended.
    resends: int

    @property
    def transport(self) -> dict[str, int]:
        return {name: sum(one[name] for one in self.transports) for name in FIELDS}


def read(client: Host, mount_point: str) -> MountStats:
    sections = [section for section in client.run("cat /proc/self/mountstats").split("device ")
                if f" mounted on {mount_point} with fstype nfs" in section]
    check(len(sections) == 1, f"{len(sections)} NFS mounts on {mount_point}")
    text = sections[0]
    lines = re.findall(r"^\txprt:.*", text, re.MULTILINE)
    shape = rf"\txprt:\trdma( \d+){{{len(FIELDS)}}}"
    check(lines and all(re.fullmatch(shape, line) for line in lines),
          f"wanted rdma lines of {len(FIELDS)} numbers in mountstats, found {lines}")
    return MountStats(
        options=re.findall(r"opts:\t(.*)", text)[0].split(","),
        transports=[dict(zip(FIELDS, map(int, line.split()[2:]))) for line in lines],
        operations={name: int(count) for name, count in re.findall(r"([A-Z_]+): (\d+) ", text)},
        resends=sum(int(sent) - int(count)
                    for count, sent in re.findall(r"[A-Z_]+: (\d+) (\d+) ", text)))
