# SPDX-License-Identifier: GPL-2.0-only
"""nfsd defers a READ and a READDIR; their Write and Reply chunks are still good when it resumes."""

from rig.errors import check, wait_until
from rig.trace import tracing

# Only here can a file be opened without a Call, which would be deferred instead.
VERSIONS = ("3",)
SIZE = 200_003


def run(case):
    wanted = case.random_file(case.server, f"{case.on_server}/source", SIZE)
    names = case.server.run(f"""
        mkdir {case.on_server}/listing; cd {case.on_server}/listing
        seq -f %0200g 60 | xargs touch; ls""")
    with (case.mounted("actimeo=600,nocto"),
          tracing(case.server, "sunrpc/svc_defer", "sunrpc/svc_defer_recv") as trace):
        case.client.run(f"cd {case.on_client}; : <source; : <listing; stat listing/.")
        before = case.stats().operations
        with case.server_stalled():
            reader = case.client.start(f"dd if={case.on_client}/source bs={SIZE} count=1 "
                                       "iflag=direct status=none | sha256sum")
            lister = case.client.start(f"ls {case.on_client}/listing")
            wait_until(lambda: len(trace.find("svc_defer")) >= 2, "two deferrals")
        check(reader.wait().split()[0] == wanted, "the deferred READ gave wrong bytes")
        check(lister.wait() == names, "the deferred READDIR gave wrong names")
        check(len(trace.find("svc_defer_recv")) >= 2, "the deferred requests were not revisited")
        called = {name for name, count in case.stats().operations.items() if count > before[name]}
        check(called <= {"READ", "READDIR", "READDIRPLUS"}, f"other Calls were made: {called}")
