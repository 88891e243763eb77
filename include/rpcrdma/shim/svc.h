/* SPDX-License-Identifier: GPL-2.0-only */
/* The server side of sunrpc. */
#ifndef RPCRDMA_SHIM_SVC_H
#define RPCRDMA_SHIM_SVC_H

#include <rpcrdma/shim/types.h>

struct svc_rqst;
struct svc_serv;
struct svc_xprt;

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Both sleep, and return NULL for lack of memory. A new transport is busy: nfsd leaves it
 * alone until it is returned from rpcrdma_listener_create() or rpcrdma_listener_accept().
 */
struct svc_xprt *shim_svc_create_listener(struct svc_serv *service, struct net *net,
					  const struct shim_address *local,
					  struct rpcrdma_listener *listener);
struct svc_xprt *shim_svc_create_connection(struct svc_xprt *listener,
					    const struct shim_address *local,
					    const struct shim_address *peer,
					    struct rpcrdma_server *server);
/* Gives up a transport that nfsd has never seen; rpcrdma_server_free() follows. Sleeps. */
void shim_svc_discard(struct svc_xprt *xprt);
/* Frees a transport that nfsd has released. */
void shim_svc_free(struct svc_xprt *xprt);
u32 shim_svc_max_message(const struct svc_serv *service);

/* Each signal wakes an nfsd thread, and stays raised until cleared. Process context. */
void shim_svc_signal_connection(struct svc_xprt *xprt);
void shim_svc_clear_connection(struct svc_xprt *xprt);
void shim_svc_signal_data(struct svc_xprt *xprt);
void shim_svc_clear_data(struct svc_xprt *xprt);
void shim_svc_signal_close(struct svc_xprt *xprt);

/* Exempts a connection from nfsd's limit on those that it does not trust yet. */
void shim_svc_vouch_for_peer(struct svc_xprt *xprt);
/* Lets another thread serve the transport. */
void shim_svc_received(struct svc_xprt *xprt);
/* Takes pages from a thread that returns without a Call; it allocates new ones. */
void shim_svc_take_pages(struct svc_rqst *thread, struct page **pages, u32 count);
/* Takes references to the pages that follow the head of the next Reply. Returns their number. */
u32 shim_svc_hold_reply_pages(struct svc_rqst *thread, struct page **pages, u32 count);
/*
 * Exchanges those pages for the ones that have replaced them in the Reply, which is then of no more
 * use. The caller still has a reference to each page in the array.
 */
void shim_svc_restore_reply_pages(struct svc_rqst *thread, struct page **pages, u32 count);
/*
 * The memory of the Call must last until its context is replied to or released. It has no tail:
 * svc_fill_write_vector() and others expect all that follows the head to be in the pages.
 */
void shim_svc_set_call(struct svc_rqst *thread, const struct shim_xdr *call,
		       struct rpcrdma_request *context);

/* When the module is loaded and unloaded. All sleep. */
int rpcrdma_budget_init(void);
void rpcrdma_budget_exit(void);
int rpcrdma_roster_init(void);
void rpcrdma_roster_exit(void);

/* For the shrinker. Neither sleeps, so the memory goes back a moment later. */
u64 rpcrdma_cached_pages(void);
void rpcrdma_shed_pages(u64 count);

/*
 * All but payload and the two that free may sleep. Create runs under nfsd_mutex; accept, receive
 * and detach run with the transport busy; any number of threads reply at once.
 */
int rpcrdma_listener_create(struct svc_serv *service, struct net *net,
			    const struct shim_address *address, struct svc_xprt **xprt);
struct svc_xprt *rpcrdma_listener_accept(struct rpcrdma_listener *listener);
void rpcrdma_listener_detach(struct rpcrdma_listener *listener);
void rpcrdma_listener_free(struct rpcrdma_listener *listener);

/* Returns the length of the Call, or 0 if there is none. */
u32 rpcrdma_server_receive(struct rpcrdma_server *server, struct svc_rqst *thread);
/* These two get no context if older kernels have deferred a COMPOUND, and run it all the same. */
void rpcrdma_server_payload(struct rpcrdma_request *context, u32 offset, u32 length);
/* Ends the context. A wrapped Reply has passed through GSS integrity or privacy. */
int rpcrdma_server_reply(struct rpcrdma_server *server, struct svc_rqst *thread,
			 struct rpcrdma_request *context, const struct shim_xdr *reply, bool wrapped);
void rpcrdma_server_drop(struct rpcrdma_server *server, struct rpcrdma_request *context);
/* The connection's local address is gone, and the detach follows. */
void rpcrdma_server_address_removed(struct rpcrdma_server *server);
void rpcrdma_server_detach(struct rpcrdma_server *server);
void rpcrdma_server_free(struct rpcrdma_server *server);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_SVC_H */
