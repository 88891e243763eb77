/* SPDX-License-Identifier: GPL-2.0-only */
/* What the C files share among themselves. */
#ifndef RPCRDMA_SHIM_INTERNAL_H
#define RPCRDMA_SHIM_INTERNAL_H

#include <linux/build_bug.h>
#include <linux/err.h>
#include <linux/in6.h>
#include <linux/sunrpc/xdr.h>

#include <rpcrdma/shim/types.h>

struct ib_event;
struct seq_file;
struct svc_xprt;

static_assert(sizeof(struct shim_address) >= sizeof(struct sockaddr_in6));

#define ASSERT_SAME_VALUE(ours, theirs) static_assert((int)(ours) == (int)(theirs))

static inline void describe_xdr(const struct xdr_buf *buffer, struct shim_xdr *description)
{
	*description = (struct shim_xdr) {
		.head = buffer->head[0].iov_base,
		.head_length = buffer->head[0].iov_len,
		.pages = buffer->pages,
		.page_base = buffer->page_base,
		.page_length = buffer->page_len,
		.tail = buffer->tail[0].iov_base,
		.tail_length = buffer->tail[0].iov_len,
	};
}

void shim_forward_queue_event(struct ib_event *event, void *connection);
struct rpcrdma_server *shim_svc_server(struct svc_xprt *xprt);
int shim_show_settings(struct seq_file *file, void *unused);

int shim_proc_init(void);
void shim_proc_exit(void);
int shim_shrinker_init(void);
void shim_shrinker_exit(void);
int shim_sync_init(void);
void shim_sync_exit(void);
int shim_sysctl_init(void);
void shim_sysctl_exit(void);
int shim_xprt_init(void);
void shim_xprt_exit(void);
int shim_svc_init(void);
void shim_svc_exit(void);

#endif /* RPCRDMA_SHIM_INTERNAL_H */
