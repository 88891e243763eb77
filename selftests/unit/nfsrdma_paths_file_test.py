# SPDX-License-Identifier: GPL-2.0-only
"""What nfsrdma paths apply makes of a file."""

import errno
from pathlib import Path

from .expect import check_contains, check_equal
from .sample_host import LIMITS, PATHS_FILE, TABLE, SampleHost, lines

SAMPLE = Path(__file__).with_name("samples").joinpath("paths-1.conf").read_text()
SAMPLE_TABLE = ("server=192.0.2.10 path=192.0.2.1,192.0.2.10 path=198.51.100.1,198.51.100.10\n"
                "server=2001:db8::10 hold=2 path=any,2001:db8::10 "
                "path=fe80::1%enP1s0,fe80::10%enP1s0\nend\n")
SECTION = "[server 192.0.2.10]\n"
GOOD = f"{SECTION}paths = 192.0.2.1 192.0.2.10\n"


def host_with(scratch, content):
    host = SampleHost(scratch)
    host.addresses(eth0="192.0.2.1/24", eth1="198.51.100.1/24", enP1s0="fe80::1/64")
    host.path(PATHS_FILE).write_bytes(content if isinstance(content, bytes) else content.encode())
    return host


def check_mistakes(host, *wanted):
    """Each is a line and a part of its cause."""
    before = host.path(TABLE).read_text()
    found = host.nfsrdma_json("paths apply", 1, f"{PATHS_FILE}:{wanted[0][0]}: ")["mistakes"]
    check_equal([(one["line"], part if part in one["cause"] else one["cause"])
                 for one, (_, part) in zip(found, wanted)] + found[len(wanted):], list(wanted))
    check_equal(host.path(TABLE).read_text(), before)


def test_first_format_always_opens(scratch):
    host = host_with(scratch, SAMPLE)
    check_equal(host.nfsrdma("paths apply"), f"Applied {PATHS_FILE}: 4 paths to 2 servers.\n")
    check_equal(host.path(TABLE).read_text(), SAMPLE_TABLE)


def test_spellings_read_the_same(scratch):
    for content in (
            "\ufeff" + SAMPLE.replace("\n", "\r\n").replace(" ", "\t"),
            SAMPLE.replace("\n", "\r").rstrip(),
            SAMPLE.upper().replace("ENP1S0", "enP1s0").replace(" = ", "="),
            SAMPLE.replace("\n", " ; a note = [x]\n\n  # b\n"),
            "".join(f"  {line}" for line in SAMPLE.splitlines(True)).replace(" ", "\xa0"),
            SAMPLE.replace("second", "zw\xf6lfte").encode("latin-1"),
            SAMPLE.replace("2001:db8::10", "[2001:0DB8:0:0:0:0:0:0010]")
                  .replace("fe80::1%enP1s0", "[fe80:0::1%enP1s0]")
                  .replace("fe80::10%", "[FE80::10]%")
                  .replace("198.51.100.1 ", "[::FFFF:c633:6401] ")
                  .replace("[server 192.0.2.10]", '[ Server "::ffff:192.0.2.10" ]')):
        host = host_with(scratch / str(hash(content)), content)
        host.nfsrdma("paths apply")
        check_equal(host.path(TABLE).read_text(), SAMPLE_TABLE)


def test_mistakes_in_pairs(scratch):
    cases = {
        "192.0.2.1": "odd number", "any 192.0.2.4 192.0.2.5": "odd number",
        "any 192.0.2.4 any 192.0.2.5": "several pairs", "any, 192.0.2.4": "a comma",
        "any filer.example": "'filer.example' is a name", "any 192.0.2.4:20049": "has a port",
        "any [2001:db8::1]:20049": "has a port", "192.0.2.1/24 192.0.2.4": "prefix length",
        "192.0.2.1 2001:db8::1": "different families", "::1 ::ffff:192.0.2.4": "different families",
        "0.0.0.0 192.0.2.4": "unspecified", "any ::": "unspecified", "any ff02::1": "multicast",
        "any ::ffff:224.0.0.1": "multicast", "any 255.255.255.255": "broadcast",
        "any 192.0.2.010": "not an IPv4", "any 192.0.2": "not an IPv4",
        "any fe80::2": "needs its interface", "any fe80::2%a/b": "no name or index",
        "any 2001:db8::1%eth0": "only a link-local", "fe80::1%a fe80::2%b": "different interfaces",
        "192.0.2.1 any": "only a local address", "::ffff:192.0.2.1 192.0.2.10": "already on line 2"}
    check_mistakes(host_with(scratch, GOOD + "".join(f"  {pair}\n" for pair in cases)),
                   *enumerate(cases.values(), 3))


def test_mistakes_in_the_layout(scratch):
    cases = [
        ("hold = 1", "before the first section"), (SECTION, "has no paths"),
        ("[server ::FFFF:192.0.2.10]", "already on line 2"), ("[nfsd]", "unknown section"),
        ("[server 192.0.2.9", "unknown section"), ("[server filer]", "is a name"),
        ("path = any ::1", "unknown key 'path'"), ("paths: any ::1", "needs an '='"),
        ("paths = any ::1", ""), ("any ::2", "must be indented"),
        ("[::1] [::3]", "must be indented"), ("PATHS = any ::4", "already on line 9"),
        ("hold = 3", ""), ("  any ::5", "nor a further line"), ("hold = 3", "already on line 13")]
    for number, hold in enumerate(("3601", "-1", "1.5", "2s", "", "never", "\u0663")):
        cases += [(f"[server 10.0.0.{number}]", ""), (f"hold = {hold}", "from 0 to 3600")]
    check_mistakes(host_with(scratch, "\n".join(text.strip("\n") for text, _ in cases)),
                   *((line, cause) for line, (_, cause) in enumerate(cases, 1) if cause))


def test_limits_are_the_modules(scratch):
    host = host_with(scratch, SAMPLE)
    host.table(max_servers=1, max_paths=1, max_hold=1)
    check_mistakes(host, (5, "too many paths"), (8, "too many servers"), (9, "from 0 to 1"),
                   (13, "too many paths"))
    host.table(max_bytes=len(SAMPLE_TABLE) - 1)
    host.nfsrdma("paths apply", 1, f"the table takes {len(SAMPLE_TABLE)} bytes")
    host.table(max_servers=2, max_paths=2, max_hold=2, max_bytes=len(SAMPLE_TABLE))
    host.nfsrdma("paths apply")


def test_file_that_is_no_configuration(scratch):
    for name, content, mistake in (("a", GOOD.encode("utf-16"), (1, "UTF-16")),
                                   ("b", GOOD.encode("utf-16-be"), (1, "UTF-16")),
                                   ("c", GOOD + "#" * (1 << 20), (3, "too large"))):
        check_mistakes(host_with(scratch / name, content), mistake)


def test_warnings_do_not_stop_it(scratch):
    host = host_with(scratch, f"{SECTION}hold = 0\npaths = 192.0.2.77 192.0.2.10\n")
    hold, missing = host.nfsrdma_json("paths apply")["warnings"]
    check_contains(hold, "hold = 0 for 192.0.2.10", "can run twice")
    check_contains(missing, "does not have 192.0.2.77")
    host.table()
    host.nfsrdma("paths apply", 0, "nfsrdma: warning: hold = 0")
    check_equal(host.path(TABLE).read_text(),
                "server=192.0.2.10 hold=0 path=192.0.2.77,192.0.2.10\nend\n")


def test_only_a_missing_default_file_clears_the_table(scratch):
    host = SampleHost(scratch)
    host.nfsrdma(f"paths apply -f {PATHS_FILE}", 1, "cannot be read: No such file")
    host.path(PATHS_FILE).symlink_to("gone")
    host.nfsrdma("paths apply", 1, "cannot be read")
    check_equal(host.path(TABLE).read_text(), lines(LIMITS))
    host.path(PATHS_FILE).unlink()
    check_contains(host.nfsrdma("paths apply"), "so no paths are in force")
    check_equal(host.path(TABLE).read_text(), "end\n")


def test_module_that_refuses(scratch):
    host = host_with(scratch, GOOD)
    for host.table_error, status, words in ((errno.EACCES, 3, "only an admin"),
                                            (errno.EPERM, 3, "only an admin"),
                                            (errno.EINVAL, 1, "the kernel's log says why"),
                                            (errno.ENOMEM, 1, "Cannot allocate memory")):
        check_contains(host.nfsrdma_json("paths apply", status, words)["error"], words)


def test_module_without_paths(scratch):
    host = host_with(scratch, GOOD)
    host.path(TABLE).unlink()
    host.nfsrdma("paths apply", 3, "(out of tree) is loaded, which has no table")
    host.load_stock()
    host.nfsrdma("paths apply", 3, "the kernel's own rpcrdma module is loaded")
    host.remove("/proc/sys/sunrpc/svc_rdma")
    for command in ("paths", "paths apply"):
        host.nfsrdma(command, 3, "no rpcrdma module is loaded")
    host.path(PATHS_FILE).unlink()
    check_contains(host.nfsrdma("paths apply"), "no table to clear: no rpcrdma module is loaded")
