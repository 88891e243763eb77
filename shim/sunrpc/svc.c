// SPDX-License-Identifier: GPL-2.0-only
/* The svc_xprt class, with one table of operations for listeners and one for connections. */
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/xprt.h>

#include <rpcrdma/shim/svc.h>

#include "../compat/svc.h"
#include "../internal.h"

struct shim_svc_xprt {
	struct svc_xprt xprt;
	union {
		struct rpcrdma_listener *listener;
		struct rpcrdma_server *server;
	};
};

static struct shim_svc_xprt *shim_of(struct svc_xprt *xprt)
{
	return container_of(xprt, struct shim_svc_xprt, xprt);
}

struct rpcrdma_server *shim_svc_server(struct svc_xprt *xprt)
{
	return shim_of(xprt)->server;
}

static struct svc_xprt *listener_create(struct svc_serv *service, struct net *net,
					struct sockaddr *address, int length, int flags)
{
	struct shim_address local = {};
	struct svc_xprt *xprt;
	int error;

	memcpy(&local, address, min_t(size_t, length, sizeof(local)));
	error = rpcrdma_listener_create(service, net, &local, &xprt);
	return error ? ERR_PTR(error) : xprt;
}

static struct svc_xprt *listener_accept(struct svc_xprt *xprt)
{
	return rpcrdma_listener_accept(shim_of(xprt)->listener);
}

static void listener_detach(struct svc_xprt *xprt)
{
	rpcrdma_listener_detach(shim_of(xprt)->listener);
}

static void listener_free(struct svc_xprt *xprt)
{
	rpcrdma_listener_free(shim_of(xprt)->listener);
}

static int server_receive(struct svc_rqst *thread)
{
	compat_svc_start_call(thread);
	return rpcrdma_server_receive(shim_svc_server(thread->rq_xprt), thread);
}

static int server_payload(struct svc_rqst *thread, unsigned int offset, unsigned int length)
{
	rpcrdma_server_payload(thread->rq_xprt_ctxt, offset, length);
	return 0;
}

/*
 * The thread reuses its pages from rq_next_page on, whatever references others hold, and the
 * encoder of NFSv3's GETACL fills pages without advancing it. That of NFSv2's READLINK has advanced
 * it, and names its page through an array that is not the thread's.
 */
static void cover_reply_pages(struct svc_rqst *thread, const struct shim_xdr *reply)
{
	struct page **end =
		reply->pages + DIV_ROUND_UP(reply->page_base + reply->page_length, PAGE_SIZE);

	if (reply->page_length && thread->rq_next_page < end && end <= thread->rq_page_end)
		thread->rq_next_page = end;
}

/*
 * sunrpc frees and replaces the pages before rq_next_page, since a socket might still use them.
 * One that only the thread holds can stay, if it is cleared whenever a new one would be.
 */
static void keep_lone_reply_page(struct svc_rqst *thread)
{
	struct page *head = thread->rq_respages[0];

	if (thread->rq_next_page != thread->rq_respages + 1 || page_count(head) != 1)
		return;
	if (want_init_on_alloc(GFP_KERNEL) || want_init_on_free())
		clear_highpage(head);
	thread->rq_next_page = thread->rq_respages;
}

static int server_reply(struct svc_rqst *thread)
{
	struct rpcrdma_request *context = thread->rq_xprt_ctxt;
	struct shim_xdr reply;
	int error;

	thread->rq_xprt_ctxt = NULL;
	describe_xdr(&thread->rq_res, &reply);
	cover_reply_pages(thread, &reply);
	error = rpcrdma_server_reply(shim_svc_server(thread->rq_xprt), thread, context, &reply,
				     thread->rq_auth_slack);
	keep_lone_reply_page(thread);
	return error;
}

static void release_context(struct svc_xprt *xprt, void *context)
{
	if (context)
		rpcrdma_server_drop(shim_svc_server(xprt), context);
}

static void server_detach(struct svc_xprt *xprt)
{
	rpcrdma_server_detach(shim_svc_server(xprt));
}

static void server_free(struct svc_xprt *xprt)
{
	rpcrdma_server_free(shim_svc_server(xprt));
}

/* A Call is offered to nfsd only once there is room for its Reply. */
static int has_write_space(struct svc_xprt *xprt)
{
	return 1;
}

/* Only svc_age_temp_xprts_now() asks for this. */
static void kill_connection(struct svc_xprt *xprt)
{
	rpcrdma_server_address_removed(shim_svc_server(xprt));
}

static const struct svc_xprt_ops listener_ops = {
	.xpo_create = listener_create,
	.xpo_accept = listener_accept,
	.xpo_detach = listener_detach,
	.xpo_free = listener_free,
	COMPAT_RELEASE_METHOD
};

static const struct svc_xprt_ops server_ops = {
	.xpo_has_wspace = has_write_space,
	.xpo_recvfrom = server_receive,
	.xpo_result_payload = server_payload,
	.xpo_sendto = server_reply,
	.xpo_kill_temp_xprt = kill_connection,
	.xpo_detach = server_detach,
	.xpo_free = server_free,
	COMPAT_RELEASE_METHOD
	COMPAT_SECURE_PORT_METHOD
};

static struct svc_xprt_class server_class = {
	.xcl_name = "rdma",
	.xcl_owner = THIS_MODULE,
	.xcl_ops = &listener_ops,
	.xcl_max_payload = RPCSVC_MAXPAYLOAD,
	.xcl_ident = XPRT_TRANSPORT_RDMA,
};

static struct svc_xprt *create(struct svc_serv *service, struct net *net,
			       const struct shim_address *local)
{
	const struct sockaddr *address = (const struct sockaddr *)local;
	struct shim_svc_xprt *shim = kmalloc(sizeof(*shim), GFP_KERNEL);

	if (!shim)
		return NULL;
	svc_xprt_init(net, &server_class, &shim->xprt, service);
	svc_xprt_set_local(&shim->xprt, address, svc_addr_len(address));
	set_bit(XPT_CONG_CTRL, &shim->xprt.xpt_flags);
	return &shim->xprt;
}

struct svc_xprt *shim_svc_create_listener(struct svc_serv *service, struct net *net,
					  const struct shim_address *local,
					  struct rpcrdma_listener *listener)
{
	struct svc_xprt *xprt = create(service, net, local);

	if (!xprt)
		return NULL;
	shim_of(xprt)->listener = listener;
	set_bit(XPT_LISTENER, &xprt->xpt_flags);
	return xprt;
}

struct svc_xprt *shim_svc_create_connection(struct svc_xprt *listener,
					    const struct shim_address *local,
					    const struct shim_address *peer,
					    struct rpcrdma_server *server)
{
	struct svc_xprt *xprt = create(listener->xpt_server, listener->xpt_net, local);
	const struct sockaddr *remote = (const struct sockaddr *)peer;

	if (!xprt)
		return NULL;
	shim_of(xprt)->server = server;
	xprt->xpt_ops = &server_ops;
	svc_xprt_set_remote(xprt, remote, svc_addr_len(remote));
	/* The duplicate reply cache keys on the port, which changes with each reconnect. */
	rpc_set_port((struct sockaddr *)&xprt->xpt_remote, 0);
	set_bit(XPT_CACHE_AUTH, &xprt->xpt_flags);
	return xprt;
}

/* svc_xprt_free() drops a module reference that only accepting would have taken. */
void shim_svc_discard(struct svc_xprt *xprt)
{
	__module_get(THIS_MODULE);
	svc_xprt_put(xprt);
}

void shim_svc_free(struct svc_xprt *xprt)
{
	kfree(shim_of(xprt));
}

u32 shim_svc_max_message(const struct svc_serv *service)
{
	return service->sv_max_mesg;
}

static void signal(struct svc_xprt *xprt, int flag)
{
	set_bit(flag, &xprt->xpt_flags);
	smp_mb__after_atomic(); /* before XPT_BUSY is read; pairs with svc_xprt_received() */
	svc_xprt_enqueue(xprt);
}

void shim_svc_signal_connection(struct svc_xprt *xprt)
{
	signal(xprt, XPT_CONN);
}

void shim_svc_clear_connection(struct svc_xprt *xprt)
{
	clear_bit(XPT_CONN, &xprt->xpt_flags);
}

void shim_svc_signal_data(struct svc_xprt *xprt)
{
	signal(xprt, XPT_DATA);
}

void shim_svc_clear_data(struct svc_xprt *xprt)
{
	clear_bit(XPT_DATA, &xprt->xpt_flags);
}

void shim_svc_signal_close(struct svc_xprt *xprt)
{
	signal(xprt, XPT_CLOSE);
}

void shim_svc_vouch_for_peer(struct svc_xprt *xprt)
{
	compat_svc_set_valid(xprt);
}

void shim_svc_received(struct svc_xprt *xprt)
{
	compat_svc_received(xprt);
}

void shim_svc_take_pages(struct svc_rqst *thread, struct page **pages, u32 count)
{
	memcpy(pages, thread->rq_pages, count * sizeof(*pages));
	memset(thread->rq_pages, 0, count * sizeof(*pages));
	compat_svc_refill_pages(thread, count);
}

u32 shim_svc_hold_reply_pages(struct svc_rqst *thread, struct page **pages, u32 count)
{
	struct page **slots = thread->rq_respages + 1;

	count = min_t(u32, count, thread->rq_page_end - slots);
	for (u32 i = 0; i < count; i++) {
		pages[i] = slots[i];
		get_page(pages[i]);
	}
	return count;
}

/*
 * sunrpc renews all slots before rq_next_page, so only a run at the end can be saved. The pages that
 * were held for a deferred Call have served other Calls since, and a socket may still use them.
 */
void shim_svc_restore_reply_pages(struct svc_rqst *thread, struct page **pages, u32 count)
{
	struct page **slots = thread->rq_respages + 1;
	size_t used = thread->rq_next_page - slots;

	if (thread->rq_deferred || used > count)
		return;
	for (; used && slots[used - 1] != pages[used - 1]; used--)
		swap(slots[used - 1], pages[used - 1]);
	thread->rq_next_page = slots + used;
}

void shim_svc_set_call(struct svc_rqst *thread, const struct shim_xdr *call,
		       struct rpcrdma_request *context)
{
	struct xdr_buf *argument = &thread->rq_arg;

	argument->head[0] = (struct kvec){ call->head, call->head_length };
	argument->tail[0] = (struct kvec){};
	/* nfsd looks at the first page even of a Call that has no bytes there. */
	argument->pages = call->page_length ? call->pages : thread->rq_pages;
	argument->page_base = call->page_base;
	argument->page_len = call->page_length;
	argument->len = call->head_length + call->page_length;
	argument->buflen = argument->len;

	thread->rq_xprt_ctxt = context;
	thread->rq_prot = IPPROTO_MAX;
	compat_svc_mark_secure(thread);
	svc_xprt_copy_addrs(thread, thread->rq_xprt);
}

int shim_svc_init(void)
{
	return svc_reg_xprt_class(&server_class);
}

void shim_svc_exit(void)
{
	svc_unreg_xprt_class(&server_class);
}
