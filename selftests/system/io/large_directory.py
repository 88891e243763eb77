# SPDX-License-Identifier: GPL-2.0-only
"""Lists a directory that takes many Long Replies, with names of every length."""

from lib.errors import check

DISRUPTIVE = False
# Unlike ls and find, this never looks a name up.
LIST = "python3 -c 'import os; [print(entry.inode(), entry.name) for entry in os.scandir()]'"


def run(case):
    count = 600 if case.short else 3000
    names = [f"{number}-".ljust(5 + number % 251, "n") for number in range(count)]
    case.server.run(f"cd {case.on_server}; xargs touch", stdin="\n".join(names).encode())
    wanted = sorted(case.server.run(f"cd {case.on_server}; {LIST}").splitlines())
    check(len(wanted) == count, f"the server has {len(wanted)} files, not {count}")

    with case.mounted():
        before = case.stats().transport["reply_segments"]
        found = sorted(case.client.run(f"cd {case.on_client}; {LIST}").splitlines())
        check(found == wanted, f"the client lists {len(found)} of {count} entries; these differ: "
                               f"{sorted(set(found) ^ set(wanted))[:5]}")
        check(case.stats().transport["reply_segments"] > before, "no Reply chunk was offered")
