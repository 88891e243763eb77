# SPDX-License-Identifier: GPL-2.0-only
"""librdmacm and libibverbs. A structure ends at the last member needed, unless we allocate it."""

import ctypes
import errno
import os
from ctypes import CFUNCTYPE, POINTER, Structure, c_int, c_size_t, c_uint32, c_uint64, c_void_p

from ..system import Unavailable

RDMA_PS_TCP = 0x106
RAI_PASSIVE = 1
IBV_QPT_RC = 2
IBV_ACCESS_LOCAL_WRITE = 1
IBV_ACCESS_REMOTE_READ = 4
IBV_WR_SEND = 2


def library() -> ctypes.CDLL:
    """It also finds the functions of libibverbs, on which it depends."""
    try:
        return ctypes.CDLL("librdmacm.so.1", use_errno=True)
    except OSError as error:
        raise Unavailable("trying a connection needs librdmacm") from error


def check_usable(error: int) -> None:
    """These errors are of this host's user space, and say nothing of the path."""
    if error in (errno.ENODEV, errno.ENOENT, errno.EACCES, errno.EPERM, errno.ENOMEM):
        raise Unavailable(f"librdmacm cannot use the device ({os.strerror(error)}); "
                          "it needs ibverbs-providers and the module rdma_ucm")


class AddressInfo(Structure):
    """struct rdma_addrinfo"""
    _fields_ = [("flags", c_int), ("family", c_int), ("qp_type", c_int), ("port_space", c_int),
                ("src_len", c_uint32), ("dst_len", c_uint32), ("src_addr", c_void_p),
                ("dst_addr", c_void_p), ("rest", c_void_p * 7)]


class QueuePairAttributes(Structure):
    """struct ibv_qp_init_attr"""
    _fields_ = [("objects", c_void_p * 4), ("capacities", c_uint32 * 5), ("type", c_int),
                ("signal_all", c_int)]


class Context(Structure):
    """struct ibv_context. These three verbs are inline functions, which call through it."""
    _fields_ = [("device", c_void_p), ("before", c_void_p * 11),
                ("poll_cq", CFUNCTYPE(c_int, c_void_p, c_int, c_void_p)),
                ("between", c_void_p * 13),
                ("post_send", CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)),
                ("post_recv", CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p))]


class QueuePair(Structure):
    """struct ibv_qp"""
    _fields_ = [("context", POINTER(Context)), ("qp_context", c_void_p), ("pd", c_void_p),
                ("send_cq", c_void_p), ("recv_cq", c_void_p)]


class Endpoint(Structure):
    """struct rdma_cm_id"""
    _fields_ = [("before", c_void_p * 3), ("qp", POINTER(QueuePair))]


class Region(Structure):
    """struct ibv_mr"""
    _fields_ = [("before", c_void_p * 3), ("length", c_size_t), ("handle", c_uint32),
                ("lkey", c_uint32), ("rkey", c_uint32)]


class Element(Structure):
    """struct ibv_sge"""
    _fields_ = [("addr", c_uint64), ("length", c_uint32), ("lkey", c_uint32)]


class WorkRequest(Structure):
    """struct ibv_send_wr, which starts as struct ibv_recv_wr does."""
    _fields_ = [("wr_id", c_uint64), ("next", c_void_p), ("sg_list", POINTER(Element)),
                ("num_sge", c_int), ("opcode", c_int), ("rest", c_uint64 * 12)]


class Completion(Structure):
    """struct ibv_wc"""
    _fields_ = [("wr_id", c_uint64), ("status", c_int), ("opcode", c_int),
                ("vendor_err", c_uint32), ("byte_len", c_uint32), ("rest", c_uint32 * 6)]
