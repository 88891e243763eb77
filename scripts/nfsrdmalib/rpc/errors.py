# SPDX-License-Identifier: GPL-2.0-only
"""Besides these, OSError is a path that fails, and Unavailable a check that cannot run."""


class BadReply(Exception):
    """The server's answer is malformed, or an error that no healthy server gives."""


class Refused(Exception):
    """The server does not let this client in."""


class NotServed(Exception):
    """The server lacks the program or its version."""


class TransportError(BadReply):
    """The server's answer is an RDMA_ERROR."""


class Unanswered(TimeoutError):
    """The Call was sent, and no Reply came."""
