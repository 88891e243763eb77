# SPDX-License-Identifier: GPL-2.0-only
"""Healthy mounts and unmounts push no failure out of the history, and its gaps are announced."""

from lib.errors import check
from lib.record import Events, nfsrdma, nfsrdma_json
from system.support.faults import wait_until_released

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
KEPT = 512
NCONNECT = 16
# Each connection makes two events.
MOUNTS = KEPT // (2 * NCONNECT) + 1


def fail_at_both_ends(case):
    events = Events(case.server)
    case.client.run(f"! {case.pair.mount_command('4.2', 'port=20050')} 2>&1")
    case.pair.mount(case.version)
    case.pair.stop_nfsd()
    events.wait_for("disconnected", expected="0")
    case.pair.start_nfsd()
    case.pair.unmount()
    wait_until_released(case)


def failures(events):
    return [(event["seq"], event["text"]) for event in events if not event["expected"]]


def history(host):
    return nfsrdma_json(host, "events")["events"]


def run(case):
    case.reload()
    fail_at_both_ends(case)
    earlier = case.pair.on_both(history)
    # Transports take turns, and each connects for its first RPC.
    case.client.run(f"""
        for _ in $(seq {MOUNTS}); do
            {case.pair.mount_command(case.version, f"nconnect={NCONNECT}")}
            stat -f {f"{case.pair.mount_point} " * NCONNECT} >/dev/null
            umount {case.pair.mount_point}
        done""", 900)
    wait_until_released(case)

    for host, before, after in zip(case.ours(), earlier, case.pair.on_both(history)):
        check(failures(before) and failures(after) == failures(before),
              f"the {host.name} had {failures(before)}, and has {failures(after)}")
        lost = after[-1]["seq"] - len(after)
        check(lost > 0 and sum(event.get("lost_events", 0) for event in after) == lost
              and not any(event.get("lost_failures") for event in after),
              f"the {host.name} has lost {lost} events, and says {after[:8]}")
    told = nfsrdma(case.client, "events")
    check("nothing listening" in told and "events, with no failure.)" in told, told)
