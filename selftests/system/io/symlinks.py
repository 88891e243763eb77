# SPDX-License-Identifier: GPL-2.0-only
"""Makes and reads symbolic links up to the longest, with every length of XDR pad."""

import json
import random
import string

from lib.errors import Skip, check

DISRUPTIVE = False
LONGEST = 4095
MAKE = "import json, os, sys; [os.symlink(t, n) for n, t in json.load(sys.stdin).items()]"


def make_links(host, directory, targets):
    host.run(f"mkdir {directory}; cd {directory}; python3 -c '{MAKE}'",
             stdin=json.dumps(targets).encode())


def check_links(host, directory, targets):
    listing = host.run(f"find {directory} -type l -printf '%f %l\\n'")
    found = dict(line.split(" ", 1) for line in listing.splitlines())
    wrong = [name for name in targets if found.get(name) != targets[name]]
    check(found == targets, f"{host.name} reads wrongly the links of these lengths: {wrong}")


def run(case):
    probe = f"ln -s {'x' * LONGEST} {case.on_server}/probe 2>&1 || true"
    # As on XFS.
    if "File name too long" in case.server.run(probe):
        raise Skip(f"the exported file system cannot hold a link of {LONGEST} bytes")
    # The last range spans the point at which a Call outgrows an inline threshold of 4096.
    lengths = {*range(1, 5), *range(1021, 1026), *range(LONGEST - 4, LONGEST + 1),
               *range(3600, LONGEST, 61 if case.short else 13)}
    generator = random.Random(0)
    targets = {str(n): "".join(generator.choices(string.ascii_letters, k=n)) for n in lengths}
    make_links(case.server, f"{case.on_server}/by-server", targets)
    with case.mounted():
        check_links(case.client, f"{case.on_client}/by-server", targets)
        make_links(case.client, f"{case.on_client}/by-client", targets)
        check_links(case.server, f"{case.on_server}/by-client", targets)
        operations = case.stats().operations
        for name in ("READLINK", "SYMLINK"):
            check(operations[name] >= len(targets), f"only {operations[name]} {name} Calls")
