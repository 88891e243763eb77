# SPDX-License-Identifier: GPL-2.0-only
"""The result of one check."""

from typing import NamedTuple

# Without the port, rpc.nfsd looks for a name that Debian's /etc/services does not have.
ENABLE_RDMA = ("set rdma=y and rdma-port=20049 in the section [nfsd] of /etc/nfs.conf, and restart "
               "nfs-server")


class Finding(NamedTuple):
    level: str
    message: str
    advice: str = ""


def ok(message: str, advice: str = "") -> Finding:
    return Finding("ok", message, advice)


def skipped(reason: str, advice: str = "") -> Finding:
    return Finding("skipped", reason, advice)


def warning(message: str, advice: str) -> Finding:
    return Finding("warning", message, advice)


def fault(message: str, advice: str) -> Finding:
    return Finding("fault", message, advice)
