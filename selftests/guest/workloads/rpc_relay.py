#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Passes RPC messages, one on each line in hex, to and from nfsd's TCP port.

usage: rpc_relay.py ADDRESS
"""

import socket
import sys
import threading
from typing import BinaryIO

LAST_FRAGMENT = 1 << 31


def print_records(stream: BinaryIO) -> None:
    while marker := stream.read(4):
        length = int.from_bytes(marker, "big")
        print(stream.read(length & ~LAST_FRAGMENT).hex(),
              end="\n" if length & LAST_FRAGMENT else "", flush=True)


def main(address: str) -> None:
    nfsd = socket.socket()
    nfsd.connect((address, 2049))
    printer = threading.Thread(target=print_records, args=(nfsd.makefile("rb"),))
    printer.start()
    for message in map(bytes.fromhex, sys.stdin):
        nfsd.sendall((LAST_FRAGMENT | len(message)).to_bytes(4, "big") + message)
    nfsd.shutdown(socket.SHUT_RDWR)
    printer.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
