# SPDX-License-Identifier: GPL-2.0-only
"""Gets the true Reply to a Call from nfsd, over TCP within the server."""

from collections import deque

from lib.host import TOOLS, Host

from . import rpc
from .dialogue import Dialogue
from .xdr import words


class Relay:
    def __init__(self, server: Host) -> None:
        self._replies: deque[bytes] = deque()
        self.dialogue = Dialogue(server, f"exec {TOOLS}/rpc_relay.py {server.address}", self._hear)

    def _hear(self, line: str) -> None:
        message = bytes.fromhex(line)
        if message[4:8] == words(rpc.REPLY):
            self._replies.append(message)

    def reply_to(self, call: bytes) -> bytes:
        self.dialogue.say(call.hex())
        self.dialogue.wait_for(lambda: self._replies, "nfsd's Reply")
        return self._replies.popleft()
