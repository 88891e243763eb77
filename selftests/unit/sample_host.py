# SPDX-License-Identifier: GPL-2.0-only
"""A made-up host for nfsrdma to look at. It starts as a healthy client and server on soft-RoCE."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from lib import cache
from lib.errors import Failure, check

from . import sandbox

Fields = dict[str, object]

SERVER = "192.0.2.1"
RECORD = "/proc/net/rpcrdma"
NFSD = "/proc/fs/nfsd"
PORT = "/sys/class/infiniband/rxe0/ports/1"
MODULE_FILE = "/lib/modules/6.12.0/updates/dkms/rpcrdma.ko"
NAMES = ("rpcrdma", "rpcrdma6", "xprtrdma", "svcrdma")
OURS = dict(version="0.2.0", srcversion="AB12", kernel_support="tested", rdma_dir="")
ROUTE = f"ip -j route get {SERVER}"
MANAGEMENT_QUEUES = "rdma -j resource show qp type GSI"
CONNECTION_IDS = "rdma -j resource show cm_id"
MIB = 1 << 20
OVER_RDMA = f"vers=4.2,proto=rdma,port=20049,addr={SERVER}"

_HISTORY: Fields = dict(reconnects=0, failed_attempts=0, next_try_ms=0, outage_ms=0,
                        failed_rpcs=0, flushed=0, last_error="none", last_error_ms=0)
LISTENER: Fields = dict(id=1, role="listener", local="0.0.0.0:20049", peer="none", device="none",
                        state="listening", state_ms=7_200_000) | _HISTORY
CLIENT: Fields = dict(
    id=2, role="client", local="192.0.2.2:40000", peer=f"{SERVER}:20049", device="rxe0",
    state="established", state_ms=61_500, xprt=4, inline_send=4096, inline_receive=8192,
    remote_invalidation=1, credits=64, credits_used=3, oldest_call_ms=250, rpcs_waiting=0,
    rpcs=1000, bytes_sent=5000, bytes_received=7000, stalls=5, send_queue_stalls=6, mrs=12,
    mrs_used=2, memory=3 << 19, budget_used=0, budget_awaited=0, set_credits=128,
    set_inline_send=8192, set_inline_receive=8192, set_traffic_class=0, probes=1, quiet_ms=10,
    round_trip_us=300) | _HISTORY
SERVED: Fields = {key: value for key, value in CLIENT.items() if key != "xprt"} | dict(
    id=3, role="server", local="192.0.2.2:20049", peer="192.0.2.9:700", state_ms=900, credits=32,
    credits_used=0, oldest_call_ms=0, rpcs=8, budget_used=160 << 10, set_credits=64,
    rpcs_with_nfsd=0)
_WHILE_ESTABLISHED = ("set_inline_send", "set_inline_receive", "set_traffic_class", "probes",
                      "quiet_ms", "round_trip_us")
CLIENT_DOWN: Fields = {key: CLIENT[key] for key in CLIENT if key not in _WHILE_ESTABLISHED} | dict(
    state="idle", state_ms=40, credits=0, credits_used=0, rpcs_waiting=2, reconnects=1,
    failed_attempts=4, outage_ms=12_300, last_error="no_listener", last_error_ms=700)
SHARES: dict[str, Fields] = {
    name: dict(share=name, limit=limit * MIB, used=used, waiting=0, shortages=0)
    for name, limit, used in (("connections", 800, 160 << 10), ("credits", 100, 0),
                              ("messages", 100, 0), ("transfers", 200, 0))}
TABLE = f"{RECORD}/paths"
CLOSE = f"{RECORD}/close"
# The value, the least and the most.
SETTINGS = {
    "rdma_slot_table_entries": (128, 4, 16384), "rdma_max_inline_read": (8192, 1024, 65536),
    "rdma_max_inline_write": (8192, 1024, 65536), "rdma_traffic_class": (0, 0, 255),
    "rdma_memreg_strategy": (5, 0, 6), "svc_rdma.max_requests": (64, 4, 16384),
    "svc_rdma.max_req_size": (8192, 4096, 65536), "svc_rdma.memory_budget_mib": (1200, 100, 2**21)}
PATHS_FILE = "/etc/nfsrdma/paths.conf"
LIMITS: Fields = dict(max_servers=256, max_paths=8, max_hold=3600, max_bytes=262144)
CAUSES = ("none nothing has failed\nno_listener nothing listening on that port\n"
          "peer_disconnected the peer closed the connection\n"
          "path_silent the path does not answer\nrebalanced its own path is back\n"
          "unsafe_resend a Call could run twice\n")


def lines(*records: Fields) -> str:
    return "".join(" ".join(f"{key}={value}" for key, value in record.items()) + "\n"
                   for record in records)


def times(name: str, rpcs: dict[int, int]) -> Fields:
    """A histogram, from the number of RPCs that took each number of microseconds."""
    counts = [0] * 24
    for microseconds, count in rpcs.items():
        counts[min((microseconds // 16).bit_length(), 23)] += count
    return {f"{name}_us": sum(microseconds * count for microseconds, count in rpcs.items()),
            f"{name}_counts": ",".join(map(str, counts))}


_PEER: Fields = dict(connections=1, connects=1, lost_connections=0, failed_attempts=0, rpcs=1000,
                     failed_rpcs=0, bytes_sent=5000, bytes_received=7000, stalls=5,
                     last_error="none", last_error_ms=0)
# The peers of CLIENT and of SERVED.
MOUNTED: Fields = {"role": "client", "peer": SERVER, **_PEER, **times("rpc", {})}
VISITOR: Fields = {"role": "server", "peer": "192.0.2.9", **_PEER, "rpcs": 8, "unanswered_ms": 0,
                   **times("transport", {}), **times("nfsd", {})}


def _sum_of(model: Fields, peers: tuple[Fields, ...]) -> Fields:
    own: list[Any] = [peer for peer in peers if peer["role"] == model["role"]]
    total = model | {"peer": "all"}
    for key, value in model.items():
        if key.endswith("_counts"):
            columns = zip(*(map(int, peer[key].split(",")) for peer in (model, *own)))
            total[key] = ",".join(str(sum(column)) for column in columns)
        elif isinstance(value, int) and not key.endswith("_ms"):
            total[key] = sum(peer[key] for peer in own)
    return total


def crowd(hosts: int, **fields: object) -> list[Fields]:
    """A server's connections, one from each host of 10.0.0.0/16."""
    return [SERVED | {"id": 100 + number, "peer": f"10.0.{number >> 8}.{number & 255}:700"} | fields
            for number in range(1, hosts + 1)]


class SampleHost:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._sleeps = 0
        self._answers: dict[str, tuple[str, int]] = {}
        self.names = {SERVER: SERVER}
        # What a connect to each gives. Any other is refused.
        self.listeners = {f"{SERVER}:20049": 0}
        # After the IP header.
        self.largest_echo = 8980
        self.largest_echo_from: dict[str, int] = {}
        # For each "address:port", the port of a mock server at that address.
        self.mocks: dict[str, int] = {}
        self.is_root = True
        # Whether the doctor sleeps to give error counters the time to rise.
        self.waits_for_counters = False
        # The errno of a write to the table of paths, or to the file that closes connections.
        self.table_error = 0
        # By address. The resolver never answers for None.
        self.reverse_names: dict[str, str | None] = {}
        self.table()
        self.peers(MOUNTED, VISITOR)
        self.settings({})
        self.write({CLOSE: ""})
        self.connections(LISTENER, CLIENT, SERVED)
        self.budget()
        self.mounts(("/mnt", OVER_RDMA))
        self.write({
            f"{RECORD}/events": "", f"{RECORD}/causes": CAUSES,
            "/sys/module/rpcrdma/version": "0.2.0\n", "/sys/module/rpcrdma/srcversion": "AB12\n",
            "/proc/sys/sunrpc/svc_rdma/max_requests": "64\n",
            "/proc/sys/sunrpc/svc_rdma/memory_budget_mib": "1200\n",
            "/proc/net/rpc/nfsd": "rc 0 0 0\nth 8 0\n",
            f"{NFSD}/portlist": "rdma 20049\ntcp 2049\n", f"{NFSD}/max_connections": "0\n",
            "/proc/sys/kernel/osrelease": "6.12.0\n",
            "/proc/meminfo": "MemTotal:        4000000 kB\n",
            f"{PORT}/state": "4: ACTIVE\n", f"{PORT}/link_layer": "Ethernet\n",
            f"{PORT}/hw_counters/send_err": "0\n",
            f"{PORT}/gid_attrs/ndevs/0": "eth0\n", "/sys/class/net/eth0/mtu": "9000\n"})
        self.path(f"{NFSD}/clients").mkdir()
        self.neighbours(4, 2)
        self.neighbours(6, 3)
        self.install_module(**OURS)
        for name in NAMES:
            self.resolve(name, MODULE_FILE)
        for name in ("sunrpc", "ib_core", "rdma_cm"):
            self.answer(f"modinfo {name}", f"filename: /kernel/{name}.ko\nintree: Y\n")
        self.answer("modinfo nvidia_fs", "modinfo: ERROR: Module nvidia_fs not found.", 1)
        self.answer(ROUTE, '[{"dev": "eth0"}]')
        self.answer(MANAGEMENT_QUEUES, '[{"ifname": "rxe0", "state": "RTS"}]')
        self.answer(CONNECTION_IDS, "[]")
        self.answer("dmesg", "")

    def path(self, name: str) -> Path:
        """Its directory exists."""
        path = self._root / (f"after-sleep-{self._sleeps}" if self._sleeps else "") / name[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            self.path(name).write_text(text)

    def remove(self, *directories: str) -> None:
        for name in directories:
            shutil.rmtree(self.path(name))

    def after_a_sleep(self) -> None:
        """What is written from now on appears once nfsrdma has slept again."""
        self._sleeps += 1
        self.path("/proc").mkdir()

    def connections(self, *records: Fields) -> None:
        self.write({f"{RECORD}/connections": lines(*records)})

    def peers(self, *records: Fields) -> None:
        """With their sums."""
        self.write({f"{RECORD}/peers": lines(
            _sum_of(VISITOR, records), _sum_of(MOUNTED, records), *records)})

    def settings(self, changes: dict[str, int]) -> None:
        self.write({f"{RECORD}/settings": lines(*(
            dict(name=f"sunrpc.{name}", value=changes.get(name, value), min=least, max=most)
            for name, (value, least, most) in SETTINGS.items()))})

    def budget(self, **changes: Fields) -> None:
        """By the names of shares."""
        self.write({f"{RECORD}/budget": lines(*(share | changes.get(name, {})
                                                for name, share in SHARES.items()))})

    def table(self, *paths: Fields, **limits: int) -> None:
        self.write({TABLE: lines({**LIMITS, **limits}, *paths)})

    def addresses(self, **interfaces: str) -> None:
        """Each has ADDRESS/LENGTH, or several with spaces between."""
        self.answer("ip -j address show", json.dumps([
            {"ifindex": index, "ifname": name, "addr_info": [
                {"family": "inet6" if ":" in one else "inet", "local": one.split("/")[0],
                 "prefixlen": int(one.split("/")[1])} for one in own.split()]}
            for index, (name, own) in enumerate(interfaces.items(), 2)]))

    def load_module_without_peers(self) -> None:
        for name in ("peers", "settings", "close"):
            self.path(f"{RECORD}/{name}").unlink()

    def load_module_without_budget(self) -> None:
        self.load_module_without_peers()
        self.path(f"{RECORD}/budget").unlink()
        self.path("/proc/sys/sunrpc/svc_rdma/memory_budget_mib").unlink()
        self.connections(*({key: value for key, value in line.items() if "budget" not in key}
                           for line in (LISTENER, CLIENT, SERVED)))

    def events(self, *records: Fields) -> None:
        self.write({f"{RECORD}/events": lines(*records)})

    def mounts(self, *mounts: tuple[str, str]) -> None:
        """Each has a point, escaped as by the kernel, and options. Devices count from 0:50."""
        self.write({"/proc/self/mountinfo": "21 1 254:0 / / rw - ext4 /dev/vda rw\n" + "".join(
            f"{number} 21 0:{number} / {point} rw shared:1 - nfs4 server:/export rw,{options}\n"
            for number, (point, options) in enumerate(mounts, 50))})

    def neighbours(self, version: int, entries: int, overflows_per_cpu: int = 0) -> None:
        """There are two CPUs."""
        row = f"{entries:08x} 00000fff {overflows_per_cpu:08x}\n"
        self.write({f"/proc/net/stat/{'arp' if version == 4 else 'ndisc'}_cache":
                    f"entries  allocs   table_fulls\n{row}{row}",
                    f"/proc/sys/net/ipv{version}/neigh/default/gc_thresh3": "1024\n"})

    def load_stock(self) -> None:
        self.remove(RECORD, "/sys/module/rpcrdma")

    def unload(self) -> None:
        self.remove(RECORD, "/sys/module/rpcrdma", "/proc/sys/sunrpc/svc_rdma")

    def install_module(self, **fields: str) -> None:
        self.answer("modinfo rpcrdma", "".join(
            f"{key}:   {value}\n" for key, value in {"filename": MODULE_FILE, **fields}.items()))

    def replace_module(self, name: str) -> None:
        self.answer(f"modinfo {name}", f"filename: /vendor/{name}.ko\n")

    def resolve(self, name: str, file: str) -> None:
        self.answer(f"modprobe --show-depends --ignore-install {name}",
                    f"insmod /kernel/sunrpc.ko \ninsmod {file} \n")

    def answer(self, command: str, output: str, status: int = 0) -> None:
        """A command that fails prints to its standard error."""
        self._answers[command] = output, status

    def _write_programs(self) -> Path:
        cases = "".join(f"{shlex.quote(command)}) printf %s {shlex.quote(output)} "
                        f">&{2 if status else 1}; exit {status} ;;\n"
                        for command, (output, status) in self._answers.items())
        directory = self._root / "bin"
        directory.mkdir(exist_ok=True)
        for name in ("ip", "rdma", "modinfo", "modprobe", "dmesg"):
            (directory / name).write_text(
                f'#!/bin/sh\ncase "{name}${{1:+ $*}}" in\n{cases}esac\n'
                f'echo "{name} $*" >>{shlex.quote(str(self._root))}/unexpected; exit 1\n')
            (directory / name).chmod(0o755)
        return directory

    def nfsrdma(self, arguments: str, status: int = 0, complaint: str = "") -> str:
        """Returns the standard output. The standard error must be empty, or have the complaint."""
        (self._root / "network.json").write_text(json.dumps(
            {"names": self.names, "listeners": self.listeners, "largest_echo": self.largest_echo,
             "largest_echo_from": self.largest_echo_from, "mocks": self.mocks,
             "is_root": self.is_root, "table_error": self.table_error,
             "waits_for_counters": self.waits_for_counters}))
        (self._root / "reverse.json").write_text(json.dumps(self.reverse_names))
        result = subprocess.run(
            [sys.executable, "-B", sandbox.__file__, self._root, cache.TOP / "scripts/nfsrdma",
             *arguments.split()], cwd=self._root,
            env={"PATH": str(self._write_programs()), "TZ": "UTC",
                 "LD_LIBRARY_PATH": str(self._root / "lib")},
            capture_output=True, encoding="utf-8", timeout=60)
        if (unexpected := self._root / "unexpected").exists():
            raise Failure(f"the sample has no answer to: {unexpected.read_text()}")
        check(result.returncode == status
              and (complaint in result.stderr if complaint else not result.stderr),
              f"nfsrdma {arguments} gave {result.returncode}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def cost_of(self, arguments: str) -> dict[str, int]:
        (report := self._root / "cost.json").touch()
        self.nfsrdma(arguments)
        cost: dict[str, int] = json.loads(report.read_text())
        report.unlink()
        return cost

    def sleeps(self) -> list[float]:
        """The seconds of each so far."""
        return list(map(float, (self._root / "sleeps").read_text().split()))

    def nfsrdma_json(self, arguments: str, status: int = 0, complaint: str = "") -> Any:
        return json.loads(self.nfsrdma(f"{arguments} --json", status, complaint))
