# SPDX-License-Identifier: GPL-2.0-only
"""Ganesha is paused while a new mount connects, which waits or is killed; later mounts work."""

import time

from lib.errors import check
from system.support import ganesha
from system.support.case import SCRATCH

PAIRINGS = ganesha.PAIRINGS
# An NFSv3 mount would wait for the MOUNT protocol, over TCP, before it connects.
VERSIONS = ("4.0", "4.1", "4.2")


def mount_through_pause(case):
    with ganesha.paused(case):
        with ganesha.awaiting_request(case):
            mount = case.client.start(case.pair.mount_command(case.version))
        time.sleep(12)
        mount.check_running()
    mount.wait(60)
    case.check_round_trip("waited", 100_003)
    case.pair.unmount()


def kill_the_mount(case):
    with ganesha.paused(case):
        with ganesha.awaiting_request(case):
            mount = case.client.start(f"""
                setsid {case.pair.mount_command(case.version)} &
                echo $! >{SCRATCH}/group
                wait $! || echo $?""")
        case.client.run(f"kill -KILL -- -$(<{SCRATCH}/group)")
        check(mount.wait(10).strip() == "137", "the mount was not killed")
        time.sleep(3)


def run(case):
    with ganesha.serving(case) as case:
        for action in (mount_through_pause, kill_the_mount):
            action(case)
            ganesha.check_still_accepts(case, action.__name__)
