#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""netid_proxy.py ADDRESS PORT: passes one TCP connection on to nfsd, and turns its netids to rdma.

nfsd's flexfile layouts name the server itself as the data server, and always over TCP.
"""

import socket
import sys
import threading

NFS_PORT = 2049
# XDR strings of the same padded length.
TCP, RDMA = b"\0\0\0\3tcp\0", b"\0\0\0\4rdma"


def pass_records(source: socket.socket, sink: socket.socket, netid: bytes) -> None:
    stream = source.makefile("rb")
    while marker := stream.read(4):
        record = stream.read(int.from_bytes(marker, "big") & 0x7fffffff)
        sink.sendall(marker + record.replace(TCP, netid))
    sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    address, port = sys.argv[1:]
    client, _ = socket.create_server((address, int(port))).accept()
    nfsd = socket.create_connection((address, NFS_PORT))
    threading.Thread(target=pass_records, args=(client, nfsd, TCP)).start()
    pass_records(nfsd, client, RDMA)
