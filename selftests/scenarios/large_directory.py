# SPDX-License-Identifier: GPL-2.0-only
"""Lists a directory that takes many Long Replies, with names of every length."""

from rig.errors import check


def run(case):
    count = 600 if case.short else 3000
    names = [f"{number}-".ljust(5 + number % 251, "n") for number in range(count)]
    case.server.run(f"cd {case.on_server}; xargs touch", stdin="\n".join(names).encode())
    listing = "find . -mindepth 1 -printf '%i %y %f\\n'"
    wanted = sorted(case.server.run(f"cd {case.on_server}; {listing}").splitlines())
    check(len(wanted) == count, f"the server has {len(wanted)} files, not {count}")

    # Cached attributes keep this to READDIRs, however long the listing takes.
    with case.mounted("actimeo=600"):
        before = case.stats().transport["reply_segments"]
        found = sorted(case.client.run(f"cd {case.on_client}; {listing}").splitlines())
        check(found == wanted, f"the client lists {len(found)} of {count} entries; these differ: "
                               f"{sorted(set(found) ^ set(wanted))[:5]}")
        check(case.stats().transport["reply_segments"] > before, "no Reply chunk was offered")
