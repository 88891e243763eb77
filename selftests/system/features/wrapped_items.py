# SPDX-License-Identifier: GPL-2.0-only
"""The server leaves a Write chunk unused if GSS has wrapped the Reply."""

from lib.errors import check
from system.support import kerberos
from system.support.knobs import KNOBS

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
NEEDS_KNOBS = True


def run(case):
    case.server.run(f"echo -n tiny >{case.on_server}/file")
    with kerberos.realm(case.pair):
        for flavour in ("krb5i", "krb5p"):
            with case.mounted(f"sec={flavour}", server="server"):
                read = case.client.run(f"""
                    echo Y >{KNOBS}/ignore_wrapping
                    dd if={case.on_client}/file bs=64k count=1 iflag=direct status=none
                    echo N >{KNOBS}/ignore_wrapping""")
                used = case.stats().transport
                check(read == "tiny" and used["write_segments"] > 0 and used["total_rdma_rep"] == 0,
                      f"{flavour} read {read!r}, with {used}")
