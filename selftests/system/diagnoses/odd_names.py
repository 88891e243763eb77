# SPDX-License-Identifier: GPL-2.0-only
"""A mount point with odd characters stays text in each output, and promtool takes the metrics."""

import subprocess

from lib import cache
from lib.errors import check
from lib.record import nfsrdma, nfsrdma_json

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
IN_BASH = r"""$'/tmp/a b"c\\d\ne\x1b[31m - \xc3\xa9\xff{0}'"""
AS_TEXT = '/tmp/a b"c\\d\ne\x1b[31m - é\\xff{0}'
ON_SCREEN = r'/tmp/a b"c\d\ne\x1b[31m - é\xff{0}'
AS_LABEL = 'mountpoint="/tmp/a b\\"c\\\\d\\ne\x1b[31m - é\\\\xff{0}"'


def check_metrics(text):
    result = subprocess.run([cache.promtool(), "check", "metrics"], input=text, text=True,
                            capture_output=True)
    check(result.returncode == 0, f"promtool: {result.stdout}{result.stderr}\n{text}")


def run(case):
    client = case.client
    with case.mounted():
        client.run(f"mkdir -p {IN_BASH}; mount --bind {case.on_client} {IN_BASH}")
        line, = nfsrdma_json(client, "status")["connections"]
        check(line["mounts"] == ["/mnt", AS_TEXT], f"JSON has {line['mounts']}")
        for command in ("status", "top -c -n 1 -d 0.1", "doctor"):
            text = nfsrdma(client, command)
            check(ON_SCREEN in text and "\x1b" not in text, f"{command} shows\n{text}")

        metrics = nfsrdma(client, "metrics")
        check(AS_LABEL in metrics and f"}} {line['rpcs']}\n" in metrics, metrics)
        check_metrics(metrics)
        check_metrics(nfsrdma(case.server, "metrics"))
        client.run(f"umount {IN_BASH}")

    for arguments in ("nonsense", "top -d 0", "top -n x", "doctor -p 70000"):
        check("usage:" in nfsrdma(client, arguments, 2), f"no usage for {arguments}")
    check("has no address" in nfsrdma(client, "doctor 'not a name'", 1), "a bad name passes")
