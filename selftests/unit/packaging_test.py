# SPDX-License-Identifier: GPL-2.0-only
"""What an installation copies is enough to judge a kernel, and leaves that to the build.
It also brings the paths and the sysctls back whenever the module is loaded."""

import re
import subprocess

from lib import cache

from .expect import check_contains, check_equal


def installed_sources(scratch):
    subprocess.run([cache.TOP / "packaging/copy-files.sh", "module", scratch], check=True)
    (sources,) = (scratch / "usr/src").iterdir()
    return sources


def commands_run(scratch, script, failing=""):
    """With /etc and /proc in scratch, and programs that only note their arguments."""
    log = scratch / "log"
    log.write_text("")
    for name in ("modprobe", "nfsrdma", "sysctl"):
        (scratch / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{log}\n'
                                    + ("echo it went wrong; exit 1\n" if name == failing else ""))
        (scratch / name).chmod(0o755)
    subprocess.run(["sh", "-ec", relocated(script, scratch)], check=True, capture_output=True,
                   env={"PATH": f"{scratch}:/usr/bin:/bin"})
    return log.read_text().splitlines()


def relocated(script, scratch):
    return re.sub(r"/(etc/nfsrdma|proc/net/rpcrdma|sbin|dev(?=/kmsg))/", f"{scratch}/", script)


def test_unit_loads_the_module_only_for_a_file(scratch):
    subprocess.run([cache.TOP / "packaging/copy-files.sh", "unit", scratch], check=True)
    unit = (scratch / "lib/systemd/system/nfsrdma-paths.service").read_text()
    check_equal((cache.TOP / "debian/rpcrdma-dkms.nfsrdma-paths.service").read_text(), unit)
    check_contains(unit, "\nAfter=network-online.target\n", "\nBefore=remote-fs-pre.target\n",
                   "\nWants=network-online.target remote-fs-pre.target\n")
    for loading in (list[str](), ["modprobe rpcrdma"]):
        for key in ("ExecStart", "ExecReload"):
            script = "\n".join(re.findall(f"^{key}=(.*)", unit, re.MULTILINE))
            check_equal(commands_run(scratch, script), [*loading, "nfsrdma paths apply"])
        (scratch / "paths.conf").touch()


def test_modprobe_brings_the_sysctls_and_the_paths_back(scratch):
    sources = installed_sources(scratch)
    swap = sources / "scripts/swap-module.sh"
    for script in (swap, sources / "packaging/apply-sysctls.sh"):
        script.write_text(relocated(script.read_text(), scratch))
    rules = (scratch / "usr/lib/modprobe.d/rpcrdma-dkms.conf").read_text().replace("\\\n", "")
    (rule,) = re.findall("^install rpcrdma (.*)", rules, re.MULTILINE)
    rule = rule.replace("/usr/src/", f"{scratch}/usr/src/")
    loading = "modprobe --ignore-install rpcrdma"
    sysctls = "sysctl --quiet --pattern ^sunrpc[./](rdma_|svc_rdma[./]) --system"
    for file in ("paths", "paths.conf"):
        check_equal(commands_run(scratch, rule), [loading, sysctls])
        (scratch / file).touch()
    for failing in ("", "nfsrdma"):
        check_equal((scratch / "kmsg").exists(), False)
        check_equal(commands_run(scratch, rule, failing), [loading, sysctls, "nfsrdma paths apply"])
    check_contains((scratch / "kmsg").read_text(), "the paths are not in force: it went wrong")
    check_equal(commands_run(scratch, rule, "sysctl"), [loading, sysctls, "nfsrdma paths apply"])
    check_contains((scratch / "kmsg").read_text(), "a setting is not in force: it went wrong")

    swap.write_text('nfsrdma swapped "$@"')
    check_equal(commands_run(scratch, rule, "modprobe"),
                [loading, "nfsrdma swapped fall-back", sysctls])


def test_dkms_tries_every_kernel_and_links_to_none(scratch):
    settings = subprocess.check_output(
        ["bash", "-ec", '. "$0"; echo "${!BUILD_EXCLUSIVE*}:$NO_WEAK_MODULES:$AUTOINSTALL"',
         installed_sources(scratch) / "dkms.conf"], text=True, cwd="/")
    check_equal(settings, ":yes:\n")


def test_build_accepts_the_range_of_the_listed_series(scratch):
    """With series of its own, so that a second list anywhere would show."""
    compat = installed_sources(scratch) / "shim/compat"
    (compat / "tested-kernels").write_text("# A comment about 9.1.\n5.4\ta\tb\n8.0\ta\tb\n")
    (scratch / "auto.conf").write_text("CONFIG_X86_64=y\n")
    (scratch / "probed.h").write_text("#define KERNEL_HAS_RESULT_PAYLOAD_METHOD 1\n")
    results = {series: subprocess.run(
        ["env", "-u", "UNTESTED_KERNEL", compat / "judge-kernel.sh", "auto.conf", series,
         "probed.h"], cwd=scratch, capture_output=True, text=True)
        for series in ("5.3", "5.4", "5.15", "7.20", "8.0", "8.1", "10.0")}
    check_equal([series for series in results if results[series].returncode == 0],
                ["5.4", "5.15", "7.20", "8.0"])
    check_contains(results["10.0"].stderr, "on Linux 10.0, which is newer than 8.0;")
