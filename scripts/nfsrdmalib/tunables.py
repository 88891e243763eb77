# SPDX-License-Identifier: GPL-2.0-only
"""What each sysctl means, and where a connection shows the value that it was made with."""

from typing import NamedTuple, Optional

from .record import Fields

AT_MOUNT, AT_CONNECT, AT_ACCEPT = "at mount", "at connect", "at accept"
TRAFFIC_CLASS = "sunrpc.rdma_traffic_class"
INLINE_READ, INLINE_WRITE = "sunrpc.rdma_max_inline_read", "sunrpc.rdma_max_inline_write"
MESSAGE_SIZE = "sunrpc.svc_rdma.max_req_size"
INLINE_SIZES = (INLINE_READ, INLINE_WRITE, MESSAGE_SIZE)
# With their defaults.
WITHOUT_EFFECT = {"sunrpc.rdma_inline_write_padding": 0, "sunrpc.rdma_memreg_strategy": 5,
                  "sunrpc.svc_rdma.max_outbound_read_requests": 16}


class Tunable(NamedTuple):
    meaning: str
    read: str = ""
    # The key in the lines of these roles' connections.
    key: str = ""
    roles: tuple[str, ...] = ()

    def older_value(self, connection: Fields, value: int) -> Optional[int]:
        own: int = connection.get(self.key, value) if connection["role"] in self.roles else value
        return None if own == value else own


TUNABLES = {
    "sunrpc.rdma_slot_table_entries": Tunable(
        "A client's RPCs at a time, and the credits that it asks for",
        AT_MOUNT, "set_credits", ("client",)),
    INLINE_READ: Tunable(
        "A client's largest Receive, in bytes", AT_CONNECT, "set_inline_receive", ("client",)),
    INLINE_WRITE: Tunable(
        "A client's largest Send, in bytes", AT_CONNECT, "set_inline_send", ("client",)),
    TRAFFIC_CLASS: Tunable(
        "The type-of-service byte of this host's packets, which is 4 times their DSCP",
        "at connect and accept", "set_traffic_class", ("client", "server")),
    "sunrpc.svc_rdma.max_requests": Tunable(
        "The most credits that a server grants a connection",
        AT_ACCEPT, "set_credits", ("server",)),
    MESSAGE_SIZE: Tunable(
        "A server's largest Receive and Send, in bytes",
        AT_ACCEPT, "set_inline_receive", ("server",)),
    "sunrpc.svc_rdma.memory_budget_mib": Tunable(
        "The MiB that all of a server's connections may hold together", "at once"),
    **dict.fromkeys(WITHOUT_EFFECT, Tunable("No effect, as with the kernel's own module")),
}
UNKNOWN = Tunable("A setting of a newer module")


def outdated(connection: Fields, settings: list[Fields]) -> list[Tunable]:
    return [tunable for setting in settings
            if (tunable := TUNABLES.get(setting["name"], UNKNOWN))
            .older_value(connection, setting["value"]) is not None]
