# SPDX-License-Identifier: GPL-2.0-only
"""NFSv3 ACLs, whose Replies land in pages that the transport allocates, inline or by chunk."""

from lib.errors import check

VERSIONS = ("3",)
# A directory has two ACLs, so 300 entries exceed the in-tree module's inline size.
ENTRIES = (1, 40, 170, 300)


def run(case):
    def set_acls(host, directory, name):
        host.run("\n".join(f"""
            mkdir {directory}/{name}{count}
            seq -f 'u:%g:r-x' 1000 {999 + count} | sed 'p;s/^/d:/' |
                setfacl -M - {directory}/{name}{count}""" for count in ENTRIES))

    def get_acls(host, directory, name):
        return host.run(f"cd {directory}; getfacl -nc {name}*")

    set_acls(case.server, case.on_server, "local")
    wanted = get_acls(case.server, case.on_server, "local")
    check(wanted.count(":r-x") >= 2 * sum(ENTRIES), f"the server's own ACLs are short:\n{wanted}")
    with case.mounted():
        check(get_acls(case.client, case.on_client, "local") == wanted, "GETACL differs")
        set_acls(case.client, case.on_client, "remote")
        check(get_acls(case.server, case.on_server, "remote") == wanted, "SETACL differs")
