# SPDX-License-Identifier: GPL-2.0-only
"""An NFSv4 mount asks for RDMA and gets the TCP connection of an earlier one."""

from lib.record import doctor_finds

VERSIONS = ("4.2",)


def run(case):
    case.client.run(f"mkdir -p /first; mount -t nfs -o tcp,vers=4.2 "
                    f"{case.server.address}:{case.on_server} /first")
    case.pair.mount(case.version)
    case.note(doctor_finds(case.client, "", "mount", "/mnt asked for RDMA", "with /first"))
    case.client.run("umount /mnt /first")
