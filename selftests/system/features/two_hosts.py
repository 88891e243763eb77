# SPDX-License-Identifier: GPL-2.0-only
"""make test-hosts and bench-hosts, on the guests: they run, and leave the hosts as they were."""

import argparse
import contextlib
import os
import re
import shlex
import signal
import subprocess
from functools import partial

from guest.pair import EXPORT_OPTIONS, Pairing
from lib import cache, ktap
from lib.errors import Failure, check, wait_until
from lib.host import TOOLS
from lib.kernel_log import check_no_warning
from perf.work import WORKS
from remote.options import add_arguments, remote_pair
from system.support.case import SYSCTLS

VERSIONS = ("3",)
KERNELS = ("stock",)
PAIRINGS = ("ours/ours",)
SPENDS_GUESTS = True
MODULE = "/root/rpcrdma.ko"
# Not the rig's own number.
THREADS = 5
SSHD = ("/usr/sbin/sshd -i -f /dev/null -h /etc/ssh/ssh_host_ed25519_key "
        "-o PermitRootLogin=yes -o PermitEmptyPasswords=yes")
SETTINGS = f"""
    find /srv /tmp /mnt -mindepth 1 \\( -path /srv/export -o -printf '%p %i %m %s %C@\\n' \\)
    find /srv -type f -exec sha256sum {{}} +
    cat /proc/mounts; ls /sys/kernel/tracing/instances
    cut -d' ' -f1 /proc/modules; cat /sys/module/rpcrdma/version
    grep -rs '' {SYSCTLS} /proc/sys/fs/nfs /proc/sys/net/core --exclude='rdma_stat_*' || true
    grep ^drop_ /proc/vmstat
    ps -o stat=,comm= -C rpc.mountd,python3,extents.py,victims.py,fio,dd,sleep || true
    if [ -e /proc/fs/nfsd/threads ]; then
        exportfs -s; cd /proc/fs/nfsd; cat threads portlist versions max_block_size nfsv4*time
    fi"""
# These change when nfsd restarts or the module is loaded again.
IDENTITIES = "pgrep -x nfsd || true; stat -c 'module %i' /sys/module/rpcrdma"


def ssh_config(case):
    return case.logs / "ssh_config"


def prepare(case):
    """Each connection gets an sshd of its own in the guest, and none can go anywhere else."""
    ssh_config(case).write_text("".join(f"""
        Host {host.name}
            HostName {host.address}
            ProxyCommand env -C {host.directory} {shlex.join(host.ssh(SSHD))}"""
                                        for host in (case.client, case.server)) + """
        Host *
            ProxyCommand false
            User root
            IdentityAgent none
            PubkeyAuthentication no
            KexAlgorithms curve25519-sha256
            StrictHostKeyChecking no
            UserKnownHostsFile /dev/null\n""")
    case.pair.on_both(lambda host: host.run(f"""
        cp {TOOLS}/rpcrdma.ko {MODULE}; echo 77 >{SYSCTLS}/rdma_slot_table_entries
        echo 'visitor::2000:2000::/:/bin/sh' >>/etc/passwd"""))
    case.server.run(f"""
        cd {case.pair.export}; echo precious | tee scenario/data probe rpcrdma-bench
        echo {THREADS} >/proc/fs/nfsd/threads""")
    # The first mount of each version makes the kernel load its helpers.
    for version in ("3", "4.2"):
        case.pair.mount(version)
        case.pair.unmount()


@contextlib.contextmanager
def unchanged(case, command=f"{IDENTITIES}\n{SETTINGS}"):
    def state():
        return [set(text.splitlines()) for text in case.pair.on_both(lambda h: h.run(command))]

    before = state()
    yield
    for name, old, new in zip(("client", "server"), before, state()):
        check(old == new, f"the {name} lost {sorted(old - new)} and gained {sorted(new - old)}")


@contextlib.contextmanager
def started(case, arguments="", target="test-hosts", **variables):
    form = "--form short" if target == "test-hosts" else "--rounds 1 --seconds 0.1"
    variables = {"CLIENT": "client", "SERVER": "server", "EXPORT": case.pair.export,
                 "MOUNT": case.pair.mount_point, "SSH_CONFIG": ssh_config(case), "DISRUPTIVE": "",
                 "ADDRESS": "", "MODULE": "", "ARGS": f"{form} {arguments}", **variables}
    with subprocess.Popen(
            ["make", "-sC", cache.TOP, target, *(f"{k}={v}" for k, v in variables.items())],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            start_new_session=True) as make:
        try:
            yield make
        finally:
            if make.poll() is None:
                os.killpg(make.pid, signal.SIGKILL)


def finish(make, succeeds):
    output = make.communicate(timeout=1800)[0]
    check((make.returncode == 0) == succeeds, f"make ended with {make.returncode}:\n{output}")
    return output


def check_results(output, summary, *patterns):
    for pattern in (f"^{summary}$", *patterns):
        check(re.search(pattern, output, re.MULTILINE), f"no '{pattern}' in:\n{output}")


@contextlib.contextmanager
def instead_of_fio(case, script=""):
    """On the client. The scenario fio starts it with a mount and a trace in place."""
    case.client.run("mv /usr/bin/fio /root")
    if script:
        case.client.run("cat >/usr/bin/fio; chmod +x /usr/bin/fio",
                        stdin=f"#!/bin/sh\n{script}\n".encode())
    yield
    case.client.run("mv /root/fio /usr/bin")


def harmless_by_default(case):
    case.pair.on_both(lambda host: host.run("touch /run/before"))
    with unchanged(case), started(case, "io ipv6 no_memory --nfs 4.1") as make:
        check_results(finish(make, True), "6 passed, 0 failed, 6 skipped",
                      *(f"^ok . {name} .* SKIP would disturb" for name in ("killed", "restart")),
                      "unload .* SKIP would disturb", "capture .* SKIP needs the QEMU guests",
                      "ipv6 .* SKIP .*soft-RoCE", "no_memory .* SKIP .*debug kernel")
    for host in (case.client, case.server):
        written = host.run("find / -xdev -path /var/lib/nfs -prune -o -newer /run/before "
                           f"! -path /tmp ! -path {case.pair.export} -print")
        check(not written, f"written on the {host.name}: {written}")


def failure(case):
    """It leaves a process that keeps the mount busy, yet the next scenario starts afresh."""
    with (unchanged(case), instead_of_fio(case, "setsid sleep 3000 >/dev/null 2>&1 & exit 1"),
          started(case, "fio published_files --nfs 3") as make):
        check_results(finish(make, False), "1 passed, 1 failed", "^not ok 1 fio")


def interruption(case):
    """Ctrl-C in mid-scenario. The export lies below an NFSv4 root."""
    def under_way():
        check(make.poll() is None, "make ended before the scenario was under way")
        return case.client.run("sleep 1; find /run -maxdepth 1 -name under-way")

    case.server.run("exportfs -o ro,fsid=0,no_subtree_check '*:/srv'")
    with (unchanged(case), instead_of_fio(case, "touch /run/under-way; exec sleep 3000"),
          started(case, "fio --nfs 4.2") as make):
        wait_until(under_way, "the scenario to start fio", 600)
        os.killpg(make.pid, signal.SIGINT)
        output = finish(make, False)
        check("passed" not in output and "error:" not in output, output)
    case.server.run("exportfs -u '*:/srv'")


def disruptive_when_asked(case):
    names = "capture deferred killed restart unload --nfs 3"
    with unchanged(case, SETTINGS), started(case, names, DISRUPTIVE=1, MODULE=MODULE) as make:
        check_results(finish(make, True), "4 passed, 0 failed, 1 skipped",
                      "capture .* SKIP needs the QEMU guests")


def benchmark(case):
    def check_table(make, old, new):
        output = finish(make, True)
        check_results(output, rf"\| Work +\| {old}, 1/s +\| {new}, 1/s .*",
                      *(rf"^\| {one.name} +(\| [1-9][\d,]* +){{2}}\|" for one in WORKS))

    with unchanged(case), started(case, target="bench-hosts") as make:
        check_table(make, "TCP", "RDMA")
    with (unchanged(case, SETTINGS),
          started(case, target="bench-hosts", DISRUPTIVE=1, MODULE=MODULE) as make):
        check_table(make, "stock", "ours")


def as_remote_pair(case, *options):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    return remote_pair(parser.parse_args([
        "--client=client", "--server=server", f"--export={case.pair.export}",
        f"--mount={case.pair.mount_point}", f"--ssh-config={ssh_config(case)}", *options]))


@contextlib.contextmanager
def failing_with(words):
    try:
        yield
    except Failure as error:
        check(words in str(error), f"wanted '{words}', not: {error}")
    else:
        raise Failure(f"no failure with '{words}'")


def swapped_modules(case):
    """Whatever state a failure leaves the modules and nfsd in."""
    with (unchanged(case, SETTINGS), failing_with("planted"),
          as_remote_pair(case, "--disruptive", f"--module={MODULE}") as pair):
        pair.load(Pairing("stock", "stock"))
        pair.mount("3")
        pair.server.run("kill -STOP $(pidof rpc.mountd)")
        pair.stop_nfsd()
        raise Failure("planted")


def guards(case):
    """A warning counts only if it is new, and nfsd cannot be stopped without leave."""
    warn = "echo 'WARNING: planted' >/dev/kmsg"
    check_no_warning(case.client)
    case.client.run(warn)
    with unchanged(case), as_remote_pair(case) as pair:
        check_no_warning(pair.client)
        case.client.run(warn)
        with failing_with("WARNING: planted"):
            check_no_warning(pair.client)
        with failing_with("needs DISRUPTIVE=1"):
            pair.stop_nfsd()
    case.client.run("dmesg --clear")


def bad_input(case):
    def refused(words, arguments="", **variables):
        with started(case, arguments, **variables) as make:
            output = finish(make, False)
        check(words in output and "KTAP" not in output and "Traceback" not in output,
              f"wanted '{words}' for {variables}, not:\n{output}")

    with unchanged(case):
        refused("MOUNT= is missing", MOUNT="")
        refused("DISRUPTIVE must be 0 or 1", DISRUPTIVE="no")
        refused("no scenario or group 'swep'", "swep")
        refused("--rounds must be 1 or more", "--rounds 0", target="bench-hosts")
        refused("must be an absolute path", EXPORT="/srv/a b")
        refused("ssh cannot reach the server, nowhere", SERVER="nowhere")
        refused("as user 2000, not as root", CLIENT="visitor@client")
        refused("are the same host", CLIENT="server")
        refused("not an rpcrdma module", DISRUPTIVE=1, MODULE="/etc/passwd")
        refused("does not export /usr", EXPORT="/usr")
        refused("/absent is no directory on the client", MOUNT="/absent")
        refused("/tmp is busy", MOUNT="/tmp")
        refused("/etc is not empty", MOUNT="/etc")
        with instead_of_fio(case):
            refused("the client lacks these programs: fio")

        export = f"exportfs -o {EXPORT_OPTIONS}{{}} '*:{case.pair.export}'"
        case.server.run(export.format(",root_squash"))
        refused("is the export rw,no_root_squash")
        case.server.run(export.format(""))

    case.server.run("rpc.nfsd 0; rpc.nfsd 1")
    with unchanged(case):
        refused("no RDMA listener on port 20049")
    case.pair.stop_nfsd()
    case.pair.start_nfsd()
    case.server.run(f"echo {THREADS} >/proc/fs/nfsd/threads")


def run(case):
    prepare(case)
    return ktap.run_nested([ktap.Test(test.__name__, partial(test, case)) for test in (
        bad_input, harmless_by_default, failure, interruption, guards, disruptive_when_asked,
        swapped_modules, benchmark)])
