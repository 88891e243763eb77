# SPDX-License-Identifier: GPL-2.0-only
"""From 1 byte to 1 MiB under krb5, krb5i and krb5p. What GSS wraps moves only as a whole."""

from lib.errors import check
from system.support import kerberos
from system.support.extents import MIB, PAGE, lay_out, transfer


def sizes(case):
    # The headers and the wrapping take up to 500 bytes of each threshold.
    near = [limit - below for limit in (PAGE, 2 * PAGE)
            for below in range(0, 500, 101 if case.short else 13)]
    return [1, 2, 3, 4, 1023, *near, 3 * PAGE + 1, 32 * PAGE + 3]


def try_flavour(case, flavour):
    with case.mounted(f"sec={flavour}", server="server"):
        transfer(case, [(flavour, True, lay_out(sizes(case))),
                        (f"{flavour}-buffered", False, [(0, 20_001, 1)]),
                        (f"{flavour}-large", True, [(0, MIB, 0)])])
        stats = case.stats()
        used = stats.transport
        check({f"sec={flavour}", f"wsize={MIB}"} <= set(stats.options), f"{stats.options}")
        if flavour == "krb5":
            check(used["write_segments"] > 0 and used["nomsg_calls"] == 0, f"krb5: {used}")
        else:
            check(used["write_segments"] == 0 and used["reply_segments"] > 0
                  and used["nomsg_calls"] > 0, f"{flavour} needs Long messages: {used}")


def run(case):
    # The client's root is nobody here.
    case.server.run(f"chmod 777 {case.on_server}")
    with kerberos.realm(case.pair):
        for flavour in ("krb5", "krb5i", "krb5p"):
            try_flavour(case, flavour)
