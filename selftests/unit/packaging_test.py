# SPDX-License-Identifier: GPL-2.0-only
"""What an installation copies is enough to tell the supported kernels from the others."""

import re
import subprocess

from lib import cache

from .expect import check_contains, check_equal

FIT_CONFIGURATION = ("SUNRPC", "SUNRPC_BACKCHANNEL", "INFINIBAND", "INFINIBAND_ADDR_TRANS",
                     "PROC_FS", "SYSCTL", "64BIT", "X86_64")


def installed_sources(scratch):
    """With series of its own, so that a second list anywhere would show."""
    subprocess.run([cache.TOP / "packaging/copy-files.sh", "module", scratch], check=True)
    (sources,) = (scratch / "usr/src").iterdir()
    table = sources / "scripts/build/kernel-series"
    check_equal(table.read_text(), (cache.TOP / "scripts/build/kernel-series").read_text())
    table.write_text("# A comment about 6.1.\n5.4\ta\tb\n5.15\ta\tb\n8.0\ta\tb\n")
    return sources


def test_dkms_builds_for_the_listed_series(scratch):
    pattern = subprocess.check_output(
        ["bash", "-ec", '. "$0"; echo "$BUILD_EXCLUSIVE_KERNEL"',
         installed_sources(scratch) / "dkms.conf"], text=True, cwd="/").strip()
    releases = ("5.4.0-9-amd64", "5.40.1", "5.1.5", "5.15+deb13", "514.0", "8.0-rc1", "6.1.0")
    check_equal([release for release in releases if re.search(pattern, release)],
                ["5.4.0-9-amd64", "5.15+deb13", "8.0-rc1"])


def test_build_accepts_the_listed_series(scratch):
    script = installed_sources(scratch) / "scripts/build/check-kernel.sh"
    config = scratch / "auto.conf"
    config.write_text("".join(f"CONFIG_{name}=y\n" for name in FIT_CONFIGURATION))
    results = {series: subprocess.run(["env", "-u", "UNTESTED_KERNEL", script, series, config,
                                       "gcc"], capture_output=True, text=True)
               for series in ("5.4", "5.1", "6.1", "8.0")}
    check_equal([series for series in results if results[series].returncode == 0], ["5.4", "8.0"])
    check_contains(results["6.1"].stderr, "on Linux 6.1, being made for 5.4, 5.15 and 8.0;")
