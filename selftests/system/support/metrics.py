# SPDX-License-Identifier: GPL-2.0-only
"""The metrics of a host, as Prometheus would read them."""

import subprocess

from lib import cache
from lib.errors import check
from lib.host import Host
from lib.record import nfsrdma


def scrape(host: Host) -> dict[str, float]:
    """By a series' name and labels, as they are printed."""
    text = nfsrdma(host, "metrics")
    result = subprocess.run([cache.promtool(), "check", "metrics"], input=text, text=True,
                            capture_output=True)
    check(result.returncode == 0, f"promtool: {result.stdout}{result.stderr}\n{text}")
    return {series: float(value) for series, _, value in
            (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))}
