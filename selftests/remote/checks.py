# SPDX-License-Identifier: GPL-2.0-only
"""Whether the user's hosts are fit for a run. Nothing here changes them."""

import re
from pathlib import PurePosixPath

from guest.pair import RDMA_PORT, loaded_module
from lib.errors import check
from lib.trace import INSTANCES

from .host import RemoteHost

_ON_BOTH = "python3 fio tar ip dmesg findmnt find xargs cmp"
PROGRAMS = {"client": f"{_ON_BOTH} mount.nfs getent", "server": f"{_ON_BOTH} exportfs"}
DISRUPTIVE_PROGRAMS = {"client": "rdma modinfo", "server": "rdma modinfo rpc.nfsd pidof"}


def check_path(path: str, what: str) -> None:
    """Commands hold paths without quotes."""
    check(re.fullmatch(r"/[\w./+@-]*", path, re.ASCII),
          f"{what} must be an absolute path of letters, digits and ./+@-_, not '{path}'")


def real_directory(host: RemoteHost, path: str, what: str) -> str:
    check(host.succeeds(f"test -d {path}"), f"{what} {path} is no directory on the {host.name}")
    real = host.run(f"realpath {path}").rstrip("\n")
    check_path(real, what)
    return real


def check_host(host: RemoteHost, disruptive: bool) -> None:
    *noise, user = host.run("id -u").splitlines()
    check(not noise, f"the login shell of the {host.name} must print nothing, but prints {noise}")
    check(user == "0", f"ssh logs in to the {host.name} as user {user}, not as root")
    programs = f"{PROGRAMS[host.name]} {DISRUPTIVE_PROGRAMS[host.name] if disruptive else ''}"
    missing = host.run(f"for name in {programs}; do type $name &>/dev/null || echo $name; done")
    check(not missing, f"the {host.name} lacks these programs: {' '.join(missing.split())}")
    check(host.succeeds("python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))'"),
          f"the {host.name} needs Python 3.9 or later")
    check(host.succeeds(f"test -d {INSTANCES}"), f"the {host.name} has no {INSTANCES}")
    check(loaded_module(host) != "none",
          f"the {host.name} has no rpcrdma module loaded; run 'modprobe rpcrdma' there")


def check_distinct(client: RemoteHost, server: RemoteHost) -> None:
    boots = {host.run("cat /proc/sys/kernel/random/boot_id") for host in (client, server)}
    check(len(boots) == 2, "the client and the server are the same host")


def check_module_file(host: RemoteHost, path: str) -> None:
    check(host.succeeds(f"[[ $(modinfo -F name {path}) == rpcrdma && "
                        f'$(modinfo -F vermagic {path}) == "$(uname -r) "* ]]'),
          f"{path} on the {host.name} is not an rpcrdma module for its running kernel")


def check_server(server: RemoteHost, export: str) -> str:
    """Returns the directory that NFSv4 clients know as /."""
    around = {path: options for path, options in
              re.findall(r"^(/\S*)\s+\S*\((.*)\)$", server.run("exportfs -s"), re.MULTILINE)
              if PurePosixPath(export).is_relative_to(path)}
    check(around, f"the server does not export {export}; see 'exportfs -s' there")
    check(server.succeeds(f"grep -x 'rdma {RDMA_PORT}' /proc/fs/nfsd/portlist"),
          f"the server has no RDMA listener on port {RDMA_PORT}; set rdma=y and "
          f"rdma-port={RDMA_PORT} in the section [nfsd] of its /etc/nfs.conf")
    return next((path for path, options in around.items()
                 if {"fsid=0", "fsid=root"} & set(options.split(","))), "/")


def addresses(client: RemoteHost, server_name: str) -> tuple[str, str]:
    """The client's and the server's, by the client's resolver and routes."""
    check(re.fullmatch(r"\w[\w.-]*", server_name, re.ASCII),
          f"the server's address must be a name or an IPv4 address, not '{server_name}'")
    found = client.run(f"getent ahostsv4 {server_name} || true").split()
    check(found, f"the client finds no IPv4 address for {server_name}; "
                 "give the server's RDMA address with ADDRESS= or --server-address")
    source = re.search(r" src (\S+)", client.run(f"ip -o route get {found[0]} || true"))
    check(source, f"the client has no route to {found[0]}")
    return source[1] if source else "", found[0]


def check_mount_point(client: RemoteHost, point: str, server_address: str) -> None:
    check(not client.succeeds(f"findmnt --mountpoint {point}"),
          f"the mount point {point} is busy: something is mounted there")
    check(not client.run(f"ls -A {point}"),
          f"the mount point {point} is not empty, and a mount would hide its files")
    for line in client.run("cat /proc/mounts").splitlines():
        _, other, _, options, *_ = line.split(" ")
        check(f"addr={server_address}" not in options.split(","),
              f"the client has {other} mounted from the server, and the tests' mounts could share "
              "its connection; unmount it first")
