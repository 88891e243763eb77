# SPDX-License-Identifier: GPL-2.0-only
"""How paths appear in nfsrdma's show, status, events, metrics and doctor."""

from .expect import check_contains, check_equal, check_finds
from .sample_host import CLIENT, PATHS_FILE, SERVER, TABLE, Fields, SampleHost

FIRST: Fields = dict(server=SERVER, hold="none", path=1, local="192.0.2.2", remote=SERVER,
                     state="up", state_ms=1234, transports=1, homes=1, failures=0,
                     last_error="none")
SECOND: Fields = FIRST | dict(path=2, local="198.51.100.2", remote="198.51.100.1", state="untried")
DOWN: Fields = dict(state="down", transports=0, failures=3, last_error="path_silent")
PATHLESS: Fields = CLIENT | dict(server=f"{SERVER}:20049", path=0, home=0, moves=0,
                                 moved_for="none", waits_for="none")
MOVED: Fields = PATHLESS | dict(peer="198.51.100.1:20049", path=2, home=1, moves=1,
                                moved_for="path_silent")
FILE = f"[server {SERVER}]\npaths = 192.0.2.2 {SERVER}\n  198.51.100.2 198.51.100.1\n"
SECOND_PORT = "/sys/class/infiniband/rxe1/ports/1"


def two_ports(scratch):
    host = SampleHost(scratch)
    host.addresses(eth0="192.0.2.2/24", eth1="198.51.100.2/24")
    host.table(FIRST, SECOND)
    host.connections(MOVED)
    host.write({PATHS_FILE: FILE, f"{SECOND_PORT}/state": "4: ACTIVE",
                f"{SECOND_PORT}/link_layer": "Ethernet", f"{SECOND_PORT}/gid_attrs/ndevs/0": "eth1",
                "/sys/class/net/eth1/mtu": "9000", f"{SECOND_PORT}/hw_counters/send_err": "0"})
    return host


def one_subnet(scratch):
    """With the settings right, but no rule for eth1."""
    host = two_ports(scratch)
    host.addresses(eth0="192.0.2.2/24", eth1="192.0.2.3/24")
    host.table(FIRST, FIRST | dict(path=2, local="192.0.2.3"))
    host.write({PATHS_FILE: FILE.replace("198.51.100.2 198.51.100.1", f"192.0.2.3 {SERVER}")})
    for scope in ("eth0", "eth1"):
        sysctls(host, scope, arp_ignore=0, arp_announce=0, arp_filter=0, rp_filter=0)
    sysctls(host, "all", arp_ignore=1, arp_announce=2, arp_filter=0, rp_filter=0)
    for local in ("192.0.2.2", "192.0.2.3"):
        host.answer(f"ip -j route get {SERVER} from {local}", '[{"dev": "eth0"}]')
    return host


def sysctls(host, scope, **values):
    host.write({f"/proc/sys/net/ipv4/conf/{scope}/{name}": str(value)
                for name, value in values.items()})


def test_nothing_changes_without_a_table(scratch):
    host = SampleHost(scratch)
    commands = ("status", "metrics", "doctor")
    host.connections(PATHLESS)
    check_contains(host.nfsrdma("paths"), "No paths are in force")
    check_equal("paths" in host.nfsrdma_json("status"), False)
    now = [host.nfsrdma(command) for command in commands]
    host.connections(CLIENT)
    host.path(TABLE).unlink()
    check_equal(now, [host.nfsrdma(command) for command in commands])


def test_show(scratch):
    host = two_ports(scratch)
    check_equal(host.nfsrdma_json("paths show")["paths"][0],
                FIRST | dict(hold=None, last_error_text="nothing has failed"))
    host.table(FIRST | DOWN | dict(hold=0))
    check_equal(host.nfsrdma("paths", 1).splitlines(), [
        "SERVER     PATH  LOCAL      REMOTE     STATE  FOR    TRANSPORTS  HOMES  FAILURES  HOLD",
        "192.0.2.1  1     192.0.2.2  192.0.2.1  down   1.2 s  0           1      3         0 s",
        "Last error of path 1 of 192.0.2.1: the path does not answer."])


def test_status_follows_a_mount_to_another_path(scratch):
    host = two_ports(scratch)
    host.connections(MOVED | dict(waits_for="same_address"))
    check_equal(host.nfsrdma_json("status")["connections"][0]["mounts"], ["/mnt"])
    check_contains(host.nfsrdma("status"), "198.51.100.1  untried",
                   "2   192.0.2.1:20049  2     1     1      same_address",
                   "Last move of 2: the path does not answer.",
                   "Transport 2 waits: it has modifying Calls")


def test_events(scratch):
    host = SampleHost(scratch)
    first = dict(seq=1, time="1.0", id=2, role="client", local="192.0.2.2:700",
                 peer=f"{SERVER}:20049", device="rxe0", expected=0)
    host.events(first | dict(event="path_down", local="none", cause="path_silent", code=0),
                first | dict(event="move_withheld", cause="unsafe_resend"),
                first | dict(event="path_up", expected=1),
                first | dict(event="moved", expected=1, cause="rebalanced", code=0,
                             from_local="[2001:db8::2]:9", from_peer="[2001:db8::1]:20049"))
    check_equal([event["text"] for event in host.nfsrdma_json("events")["events"]], [
        "The path any -> 192.0.2.1 is down: the path does not answer.",
        "Did not move the connection to server 192.0.2.1:20049 through rxe0: a Call could run "
        "twice.",
        "The path 192.0.2.2 -> 192.0.2.1 is up.",
        "Moved from the path 2001:db8::2 -> 2001:db8::1 to 192.0.2.2 -> 192.0.2.1: its own path "
        "is back."])


def test_metrics(scratch):
    host = two_ports(scratch)
    host.table(FIRST | DOWN)
    path = 'server="192.0.2.1",path="1",local="192.0.2.2",remote="192.0.2.1"'
    transport = 'id="2",role="client",peer="192.0.2.1:20049"'
    check_contains(
        host.nfsrdma("metrics"), f'nfsrdma_path_state{{{path},state="down"}} 1\n',
        f'nfsrdma_path_state{{{path},state="up"}} 0\n',
        f'nfsrdma_path_info{{{path},last_error="path_silent"}} 1\n',
        f'_path_info{{{transport},moved_for="path_silent",waits_for="none"}} 1\n',
        *(f"nfsrdma_path_{name}{{{path}}} {value}\n"
          for name, value in dict(transports=0, homes=1, failures_total=3).items()),
        *(f"nfsrdma_connection_{name}{{{transport}}} {value}\n" for name, value in
          dict(path=2, home_path=1, moves_total=1, move_withheld=0, rpcs_total=1000).items()))


def test_doctor_on_states(scratch):
    host = two_ports(scratch)
    check_finds(host, "")
    host.table(FIRST | DOWN, SECOND | dict(state="recovering"))
    host.connections(MOVED | dict(waits_for="same_address"), MOVED | dict(id=3, waits_for="hold"))
    check_finds(host, "", ("fault path", "down for 1.2 s: the path does not answer"),
                ("fault move", "transport 2 to 192.0.2.1:20049 waits"),
                ("warning move", "when the hold has passed"))


def test_doctor_on_the_file(scratch):
    host = two_ports(scratch)
    for text, finding in ((FILE + "hold = 0", ("warning paths file", f"in force for {SERVER}")),
                          (FILE + "hold", ("fault paths file", "paths.conf:4: "))):
        host.write({PATHS_FILE: text})
        check_finds(host, "", finding)
    host.path(PATHS_FILE).unlink()
    check_finds(host, "", ("warning paths file", "but there is no"))
    host.write({PATHS_FILE: FILE})
    host.path(TABLE).unlink()
    check_finds(host, "", ("warning paths file", "is not in force"))


def test_doctor_knows_an_interface_by_name_and_index(scratch):
    host = two_ports(scratch)
    host.addresses(eth0="fe80::2/64")
    host.table(FIRST | dict(local="fe80::2%2", remote="fe80::1%2"))
    host.write({PATHS_FILE: f"[server {SERVER}]\npaths = FE80::2%eth0 fe80::1%eth0",
                "/sys/class/net/eth0/ifindex": "2\n"})
    check_finds(host, "")


def test_doctor_on_each_paths_port(scratch):
    host = two_ports(scratch)
    host.largest_echo_from["198.51.100.2"] = 1480
    check_finds(host, "", ("fault path mtu", "do not pass from 198.51.100.2 to 198.51.100.1"))
    host.remove("/sys/class/infiniband/rxe1")
    check_finds(host, "", ("fault path mtu", "eth1, which has no active RDMA port"))
    host.addresses(eth0="192.0.2.2/24")
    check_finds(host, "", ("fault path mtu", "does not have 198.51.100.2"))


def test_arp_by_the_larger_setting(scratch):
    host = one_subnet(scratch)
    check_finds(host, "")
    sysctls(host, "all", arp_ignore=0, arp_announce=1)
    sysctls(host, "eth0", arp_ignore=2, arp_announce=2)
    check_finds(host, "", ("fault subnet", "eth1 shares 192.0.2.0/24 with eth0, but arp_ignore"),
                ("fault subnet", "arp_announce is 1"))


def test_strict_rp_filter_needs_a_rule(scratch):
    host = one_subnet(scratch)
    sysctls(host, "all", rp_filter=1)
    check_finds(host, "", ("fault subnet", "no rule routes from 192.0.2.3"))
    sysctls(host, "eth1", rp_filter=2)
    check_finds(host, "")
    sysctls(host, "eth1", rp_filter=0)
    host.answer(f"ip -j route get {SERVER} from 192.0.2.3", '[{"dev": "eth1"}]')
    check_finds(host, "")
    sysctls(host, "all", arp_ignore=0, arp_filter=1)
    check_finds(host, "")


def test_port_without_rdma_in_the_subnet(scratch):
    host = one_subnet(scratch)
    host.addresses(eth0="192.0.2.2/24", eth1="192.0.2.3/32", eno1="192.0.2.9/29")
    sysctls(host, "all", arp_ignore=0)
    for scope, value in (("eth0", 1), ("eth1", 1), ("eno1", 0)):
        sysctls(host, scope, arp_ignore=value)
    check_finds(host, "", ("fault subnet", "eno1 answers ARP for 192.0.2.2 too"))


def test_server_with_two_ports_in_one_subnet(scratch):
    host = one_subnet(scratch)
    host.table()
    host.path(PATHS_FILE).unlink()
    check_equal("subnet" in host.nfsrdma("doctor"), False)
    sysctls(host, "all", arp_ignore=0)
    check_finds(host, "", *[("warning subnet", "arp_ignore is 0")] * 2)
    host.write({"/proc/net/rpc/nfsd": "th 0 0\n"})
    check_finds(host, "")
