/* SPDX-License-Identifier: GPL-2.0-only */
/* The client side of sunrpc, which also carries the callbacks that a server sends. */
#ifndef RPCRDMA_SHIM_XPRT_H
#define RPCRDMA_SHIM_XPRT_H

#include <rpcrdma/shim/types.h>

struct rpc_rqst;
struct rpc_task;
struct rpc_xprt;
struct xprt_create;

struct shim_xprt_settings {
	u32 slots;
	u32 preallocated_slots;
	u32 max_payload;
	u32 idle_timeout_ms;
};

struct shim_xprt_counters {
	u64 binds;
	u64 connects;
	u64 connect_seconds;
	u64 idle_seconds;
	u64 sends;
	u64 receives;
	u64 bad_xids;
	u64 in_flight_sum;
	u64 backlog_sum;
};

/* An RPC that has no buffers yet. */
struct shim_rpc {
	size_t call_size;
	size_t reply_size;
	u32 program;
	u32 version;
	u32 procedure_index;		/* for statistics; not the number on the wire */
	bool movable;			/* to another transport of its mount */
};

/* An encoded request. */
struct shim_request {
	struct shim_xdr send;
	struct shim_xdr receive;
	u32 xid;
	u32 timeout_ms;
	bool send_pages_eligible;	/* they hold one item that may be placed directly */
	bool receive_pages_eligible;
	bool payload_wrapped;		/* by GSS integrity or privacy */
	bool send_pages_transient;	/* freed without notice if the request is encoded again */
	bool device_memory;		/* a GPU's pages, say, which the CPU must not touch */
};

#define SHIM_MOUNTSTATS_FIELDS 27

#ifdef __cplusplus
extern "C" {
#endif

/* These three sleep. The arguments are those that the entry point received. */
int shim_xprt_create(struct xprt_create *arguments, const struct shim_xprt_settings *settings,
		     struct rpcrdma_client *client, struct rpc_xprt **xprt);
int shim_xprt_create_sender(struct xprt_create *arguments,
			    const struct shim_xprt_settings *settings,
			    struct rpcrdma_sender *sender, struct rpc_xprt **xprt);
void shim_xprt_free(struct rpc_xprt *xprt);

void shim_xprt_get(struct rpc_xprt *xprt);
void shim_xprt_put(struct rpc_xprt *xprt); /* the last one sleeps */
struct net *shim_xprt_net(const struct rpc_xprt *xprt);
struct shim_address shim_xprt_address(const struct rpc_xprt *xprt);
u32 shim_xprt_id(const struct rpc_xprt *xprt); /* as in /sys/kernel/sunrpc */
bool shim_xprt_carries_swap(const struct rpc_xprt *xprt);
bool shim_xprt_is_removed(const struct rpc_xprt *xprt); /* by the admin */
struct shim_xprt_counters shim_xprt_read_counters(const struct rpc_xprt *xprt);
void shim_xprt_show_window(struct rpc_xprt *xprt, u32 credits);

/* From here on process context only: sunrpc takes its locks without disabling anything. */

/* Needs the send lock. */
void shim_xprt_set_connected(struct rpc_xprt *xprt, u32 took_ms);
/* They ask again. Tasks that wait for a Reply share their queue, so there must be none. */
void shim_xprt_wake_connecting_tasks(struct rpc_xprt *xprt);
void shim_xprt_force_disconnect(struct rpc_xprt *xprt);
void shim_xprt_disconnect_done(struct rpc_xprt *xprt);

/* Holds back Calls, and Replies to callbacks only if told to. A full memory barrier. */
void shim_xprt_stall(struct rpc_xprt *xprt, bool callback_replies);
void shim_xprt_resume(struct rpc_xprt *xprt);

/* Finds the request that waits for a Reply. It cannot end or change until it is unpinned. */
struct rpc_rqst *shim_xprt_pin(struct rpc_xprt *xprt, u32 xid);
/* From its last transmission until it was pinned. */
u64 shim_request_round_trip_ns(const struct rpc_rqst *request);
void shim_request_unpin(struct rpc_rqst *request);
void shim_request_complete_and_unpin(struct rpc_rqst *request, u32 length);
/* Ends a pinned request's task with an error, and without a resend. */
void shim_request_fail(struct rpc_rqst *request, int error);

void shim_request_describe(const struct rpc_rqst *request, struct shim_request *description);
void shim_request_describe_reply(const struct rpc_rqst *request, struct shim_xdr *reply);
u8 *shim_request_buffer(const struct rpc_rqst *request);
void shim_request_set_buffers(struct rpc_rqst *request, u8 *call, u8 *reply);
void shim_request_set_reply_head(struct rpc_rqst *request, u32 length);
void shim_request_mark_sent(struct rpc_rqst *request);
/* The same for all transports of a mount, and good only for comparing. */
const void *shim_request_mount(const struct rpc_rqst *request);
bool shim_request_has_session(const struct rpc_rqst *request); /* NFSv4.1 or later */
/* These two are for the request's own task; the second only within rpcrdma_client_connect(). */
void shim_request_set_movable(struct rpc_rqst *request, bool movable);
void shim_request_start_over(struct rpc_rqst *request);

/* Builds a request in storage of ours and hands it to the callback service, if there is one. */
bool shim_callback_dispatch(struct rpc_xprt *xprt, struct rpc_rqst *storage, u32 xid, u8 *call,
			    u32 call_length, u8 *reply_page);

/*
 * The client. All may sleep, except that statistics and callback_* must not. The send lock
 * is held for connect, send, close and destroy.
 */
int rpcrdma_client_create(struct xprt_create *arguments, struct rpc_xprt **xprt);
void rpcrdma_client_destroy(struct rpcrdma_client *client);
/*
 * The request's task sleeps afterwards, unless this fails. One that wants_reason acts on why a
 * connect failed; any other just tries again.
 */
int rpcrdma_client_connect(struct rpcrdma_client *client, struct rpc_rqst *request,
			   bool wants_reason);
void rpcrdma_client_close(struct rpcrdma_client *client);
int rpcrdma_client_allocate(struct rpcrdma_client *client, struct rpc_rqst *request,
			    const struct shim_rpc *needs);
/* After each encoding, and before the request is queued. sunrpc retries after -ENOMEM. */
/* Sparse pages of the Reply are for the transport to allocate. */
int rpcrdma_client_prepare(struct rpc_rqst *request, bool sparse);
void rpcrdma_client_free_buffers(struct rpcrdma_client *client, struct rpc_rqst *request);
int rpcrdma_client_send(struct rpcrdma_client *client, struct rpc_rqst *request,
			bool callback_reply);
void rpcrdma_client_timeout(struct rpcrdma_client *client);
void rpcrdma_client_statistics(struct rpcrdma_client *client, u64 *fields);
void rpcrdma_client_callback_enable(struct rpcrdma_client *client, u32 users);
void rpcrdma_client_callback_disable(struct rpcrdma_client *client, u32 users);
void rpcrdma_client_callback_free(struct rpcrdma_client *client, struct rpc_rqst *request);
u32 rpcrdma_client_callback_payload(struct rpcrdma_client *client);
u32 rpcrdma_client_callback_slots(void);

/* An RDMA device has appeared. */
void rpcrdma_device_added(void);

/* The server's callback sender. All may sleep. */
int rpcrdma_sender_create(struct rpcrdma_server *server, struct xprt_create *arguments,
			  struct rpc_xprt **xprt);
void rpcrdma_sender_destroy(struct rpcrdma_sender *sender);
int rpcrdma_sender_allocate(struct rpc_rqst *request, size_t call_size, size_t reply_size);
void rpcrdma_sender_free_buffers(struct rpc_rqst *request);
int rpcrdma_sender_send(struct rpcrdma_sender *sender, struct rpc_rqst *request);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_XPRT_H */
