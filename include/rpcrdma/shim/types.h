/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The headers of this directory are the whole interface between the C++ and the kernel.
 * Both languages read them. Functions named shim_* go down and are written in C; functions
 * named rpcrdma_* go up and are written in C++. An int result is 0 or a negative errno.
 * Nothing sleeps unless its comment says so.
 */
#ifndef RPCRDMA_SHIM_TYPES_H
#define RPCRDMA_SHIM_TYPES_H

#ifdef __cplusplus
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using size_t = decltype(sizeof(0));
#else
#include <linux/types.h>
#endif

struct net;
struct page;

/* The objects of the C++, which C only hands back. */
struct rpcrdma_client;		/* behind a mount's rpc_xprt */
struct rpcrdma_connection;	/* behind an rdma_cm_id and its queues */
struct rpcrdma_journal;		/* of a network namespace */
struct rpcrdma_listener;	/* behind a listening svc_xprt */
struct rpcrdma_paths;		/* the table of a network namespace */
struct rpcrdma_request;		/* a Call that nfsd works on */
struct rpcrdma_sender;		/* behind the rpc_xprt of nfsd's callbacks */
struct rpcrdma_server;		/* behind a connected svc_xprt */

/* A struct sockaddr_in or sockaddr_in6, or all zeroes. */
struct shim_address {
	unsigned long words[32 / sizeof(unsigned long)];
};

/* The three parts of a struct xdr_buf. */
struct shim_xdr {
	u8 *head;
	struct page **pages;
	u8 *tail;
	u32 head_length;
	u32 page_base;
	u32 page_length;
	u32 tail_length;
};

#endif /* RPCRDMA_SHIM_TYPES_H */
