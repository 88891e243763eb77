# SPDX-License-Identifier: GPL-2.0-only
"""Which scenarios each make target runs. Neighbouring rows share guests and modules."""

from guest.pair import OUR_CLIENT, VERSIONS
from runner.scenario import scenarios
from runner.selection import Row, choose

OUR_PAIRINGS = ("ours/ours", "ours/stock", "stock/ours")

QUICK = [
    Row("stock", "ours/ours", "3", "sweep symlinks deferred capture published_files"),
    Row("stock", "ours/ours", "3", "dropped_call moved_server server_writes", "short"),
    Row("stock", "ours/ours", "4.0", "large_directory"),
    Row("stock", "ours/ours", "4.1", "fio delegation tracepoints"),
    Row("stock", "ours/ours", "4.2", "kerberos xattrs ipv6", "short"),
    Row("stock", "ours/ours", "3", "odd_names first_fragment path_mtu restarts "
        "disconnects vanished_peer frozen_server long_chain sysctls", "short"),
    Row("stock", "ours/stock", "3", "large_directory"),
    Row("stock", "ours/stock", "4.0", "symlinks"),
    Row("stock", "ours/stock", "4.1", "sweep", "short"),
    Row("stock", "ours/stock", "4.2", "delegation"),
    Row("stock", "stock/ours", "3", "fio", "short"),
    Row("stock", "stock/ours", "4.0", "sweep", "short"),
    Row("stock", "stock/ours", "4.1", "delegation"),
    Row("stock", "stock/ours", "4.2", "symlinks"),
    Row("stock", "ours/ours", "4.2", "deleted_port late_write", "short"),
    Row("stock", "ours/ours", "4.1", "sweep", "short", device="iommu"),
    Row("stock", "ours/ours", "3", "sweep", "short", device="bounce"),
    Row("debug", "ours/ours", "3", "sweep killed device_removal conformance_table "
        "server_headers client_replies"),
    Row("debug", "ours/ours", "4.2", "delegation unload"),
]

AGAINST_STOCK = "kerberos xattrs ipv6 nconnect inline_sizes"


def _features_but_idle() -> str:
    """Those that suit the first row below. "idle" takes 5 minutes, and is left to the soak."""
    chosen = choose([Row("stock", "ours/ours", "3", "features")])
    return " ".join(one.scenario.name for one in chosen if one.scenario.name != "idle")


def full() -> list[Row]:
    return [
        Row("stock", "ours/ours", "3", f"{_features_but_idle()} diagnoses faults", "short"),
        Row("stock", "ours/ours", "4.1",
            "tracepoints locks trunking dead_path closing closing_idle"),
        Row("stock", "ours/ours", "3", "dropped_call moved_server"),
        Row("stock", "ours/ours", "4.2", "kerberos xattrs namespaces shared_tcp", "short"),
        Row("stock", "stock/ours", "4.2", f"{AGAINST_STOCK} stock_module closing_idle", "short"),
        Row("stock", "stock/ours", "3", "posix_acls uneven_inline_sizes connection_storm"),
        Row("stock", "ours/stock", "4.2", AGAINST_STOCK, "short"),
        Row("stock", "ours/stock", "3", "posix_acls dropped_call ganesha"),
        Row("stock", "ours/stock", "4.0", "ganesha_sweep ganesha_restart"),
        Row("stock", "ours/stock", "4.1", "ganesha"),
        Row("stock", "ours/stock", "4.2", "ganesha_sweep ganesha_restart"),
        Row("stock", "ours/ours", "3", "paths", "short"),
        Row("stock", "ours/stock", "4.2", "paths", "short"),
        *(Row("stock", pairing, version, "io")
          for pairing in OUR_PAIRINGS for version in VERSIONS),
        *(Row("stock", pairing, version, "sweep killed restart", "short", device)
          for device, version in (("iommu", "4.1"), ("bounce", "3")) for pairing in OUR_PAIRINGS),
        # Not NFSv4.0: its READDIR has head and tail in one cache line, which counts as an overlap.
        Row("debug", "ours/ours", "4.2", "sweep large_directory killed restart",
            device="dma-debug"),
        Row("debug", "ours/ours", "4.2", "io kerberos xattrs swap iwarp injected_disconnects pnfs"),
        Row("debug", "ours/ours", "3", "io conformance readers device_removal no_memory "
            "no_resources nfs2_readlink"),
        Row("debug", "ours/ours", "4.2", "silent_link deleted_port path_table"),
        Row("debug", "ours/stock", "4.1", "sweep delegation iwarp"),
        Row("debug", "stock/ours", "4.1", "sweep delegation iwarp"),
        Row("debug", "stock/ours", "3", "cancelled_rpcs"),
    ]


def matrix() -> list[Row]:
    """For each kernel series: every scenario once in each pairing, with its versions in turn."""
    return [
        *(Row("stock", pairing, one.versions[(turn + shift) % len(one.versions)], one.name)
          for shift, pairing in enumerate(OUR_PAIRINGS)
          for turn, one in enumerate(scenarios().values()) if one.group == "io"),
        # Its short READs meet the stale bytes of stock's server in Linux 5.10.
        Row("stock", "ours/stock", "3", "sweep", "short"),
        Row("stock", "ours/ours", "3", "largest_payload client_replies posix_acls sysctls",
            "short"),
        Row("stock", "ours/ours", "4.2", "namespaces trunking"),
    ]


SOAK_STOCK = [
    Row("stock", "ours/ours", "3", "faults idle"),
    *(Row("stock", pairing, version, "paths")
      for pairing in OUR_CLIENT for version in ("3", "4.0", "4.2")),
    Row("stock", "ours/ours", "4.1", "moved_session"),
]
SOAK_DEBUG = [Row("debug", "ours/ours", "3", "faults", "full")]
