# SPDX-License-Identifier: GPL-2.0-only
"""nfsd restarts under a reader and two writers, which see no error and lose no byte."""

from lib.errors import check, wait_until
from system.support.case import SCRATCH

LOADS = {
    "buffered": f"dd if={SCRATCH}/source of=buffered-$round bs=256k conv=fsync status=none",
    "direct": f"dd if={SCRATCH}/source of=direct-$round bs=70001 oflag=direct status=none",
    "reader": "dd if=source bs=200003 iflag=direct status=none | sha256sum",
}


def run(case):
    size = 300_007 if case.short else 1_500_007
    written = case.random_file(case.client, f"{SCRATCH}/source", size)
    stored = case.random_file(case.server, f"{case.on_server}/source", size)
    case.client.run(f"cd {SCRATCH}; touch {' '.join(LOADS)}")

    def rounds():
        """Each load adds a byte to its file for every round."""
        counts = case.client.run(f"cd {SCRATCH}; stat -c %s {' '.join(LOADS)}")
        return dict(zip(LOADS, map(int, counts.split())))

    with case.mounted(may_reconnect=True):
        jobs = {name: case.client.start(f"""
            cd {case.on_client}
            for ((round = 0; ; round++)); do
                [ ! -e {SCRATCH}/stop ] || break
                {command}
                echo >>{SCRATCH}/{name}
            done""") for name, command in LOADS.items()}

        def wait_for_progress(what):
            start = rounds()

            def moved():
                for job in jobs.values():
                    job.check_running()
                return all(count > start[name] for name, count in rounds().items())

            wait_until(moved, what, 120)

        wait_for_progress("the load to start")
        check(case.stats().transport["connect_count"] == 1, "a reconnect before the restart")
        case.pair.stop_nfsd()
        case.pair.start_nfsd()
        wait_for_progress("the load to resume")
        case.client.run(f"touch {SCRATCH}/stop")
        output = {name: job.wait() for name, job in jobs.items()}
        check(case.stats().transport["connect_count"] > 1, "the client never reconnected")

        done = rounds()
        read = [line.split()[0] for line in output["reader"].splitlines()]
        check(read == [stored] * done["reader"], f"the reader got {read}, not {stored}")
        files = case.server.run(f"cd {case.on_server}; sha256sum buffered-* direct-*").splitlines()
        check(len(files) == done["buffered"] + done["direct"], f"{len(files)} files after {done}")
        wrong = [line for line in files if not line.startswith(written)]
        check(not wrong, f"the server's files differ from what was written: {wrong}")
