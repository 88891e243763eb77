# SPDX-License-Identifier: GPL-2.0-only
"""GETXATTR, LISTXATTRS and GETACL give what TCP gives, however small the caller's buffer."""

import json

from lib.errors import Skip, check
from lib.host import TOOLS

VERSIONS = ("4.2",)
SETUP = "import os, random; value = random.Random(1).randbytes(20001); "
SET = SETUP + "os.setxattr('{}', 'user.value', value)"
GET = SETUP + "assert os.getxattr('{}', 'user.value') == value"


def answers(case):
    # The in-tree client fails with a small buffer.
    kinds = ("small", "ample") if case.pairing.client == "ours" else ("ample",)
    return {name: answer for kind in kinds for name, answer in json.loads(
        case.client.run(f"{TOOLS}/attributes.py ask {case.on_client} {kind}", 300)).items()}


def run(case):
    if case.server.run(f"setfattr -n user.probe {case.on_server} 2>&1 || true"):
        raise Skip("this kernel's tmpfs has no user attributes")
    case.server.run(f"{TOOLS}/attributes.py make {case.on_server}")
    case.client.run(f"mount -t nfs -o tcp,vers=4.2 {case.server.address}:{case.pair.export} "
                    f"{case.pair.mount_point}")
    over_tcp = answers(case)
    case.pair.unmount()
    check(over_tcp["value-20001-65536"].startswith("20001 "), f"TCP gave {over_tcp}")

    with case.mounted():
        differences = {name: (answer, over_tcp[name]) for name, answer in answers(case).items()
                       if answer != over_tcp[name]}
        check(not differences, f"RDMA and TCP differ: {differences}")

        case.client.run(f"cd {case.on_client}; touch set; python3 -c \"{SET.format('set')}\"")
        case.server.run(f"cd {case.on_server}; python3 -c \"{GET.format('set')}\"; cp -a set copy")
        if case.pairing.client == "ours":
            for name in ("value-20001-128", "names-250-128", "acl-1000-128"):
                check(over_tcp[name] == "ERANGE", f"TCP gave {over_tcp[name]} for {name}")
            case.client.run(f"cd {case.on_client}; python3 -c \"{GET.format('copy')}\"")
