#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""set_listener.py ADDRESS PORT: gives nfsd one RDMA listener on that address, through netlink."""

import os
import socket
import struct
import sys

NETLINK_GENERIC = 16
REQUEST_WITH_ACK = 5
NLMSG_ERROR = 2
NESTED = 0x8000
CONTROLLER, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 3, 1, 2
LISTENER_SET, SERVER_SOCKET, SOCKET_ADDRESS, SOCKET_TRANSPORT = 6, 1, 1, 2


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def request(family: int, command: int, attributes: bytes) -> bytes:
    """Returns the attributes of the answer."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as link:
        link.send(struct.pack("IHHIIBBH", 20 + len(attributes), family, REQUEST_WITH_ACK, 1, 0,
                              command, 1, 0) + attributes)
        answer = link.recv(65536)
    kind, error = struct.unpack_from("4xH10xi", answer)
    if kind == NLMSG_ERROR and error:
        sys.exit(os.strerror(-error))
    return answer[20:]


def nfsd_family() -> int:
    rest = request(CONTROLLER, GET_FAMILY, attribute(FAMILY_NAME, b"nfsd\0"))
    while True:
        length, kind, value = struct.unpack_from("HHH", rest)
        if kind == FAMILY_ID:
            return int(value)
        rest = rest[length + -length % 4:]


address = struct.pack("H", socket.AF_INET) + struct.pack(
    "!H4s8x", int(sys.argv[2]), socket.inet_aton(sys.argv[1]))
listener = attribute(SOCKET_ADDRESS, address) + attribute(SOCKET_TRANSPORT, b"rdma\0")
request(nfsd_family(), LISTENER_SET, attribute(SERVER_SOCKET | NESTED, listener))
