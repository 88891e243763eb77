/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of paths that each network namespace has. */
#ifndef RPCRDMA_SHIM_PATHS_H
#define RPCRDMA_SHIM_PATHS_H

#include <rpcrdma/shim/types.h>

struct seq_file;

#define SHIM_PATHS_MAX_BYTES 262144

struct shim_address_traits {
	u8 ip_version;		/* 0 if the text is no address */
	bool unspecified;
	bool multicast;		/* or broadcast */
	bool lacks_scope;	/* it is link-local, and names no interface */
};

#ifdef __cplusplus
extern "C" {
#endif

/* The address gets no port. */
struct shim_address_traits shim_address_parse(struct net *net, const char *text, u32 length,
					      struct shim_address *address);
struct rpcrdma_paths *shim_paths_of(struct net *net);
/* Keeps the namespace and the module, for work that may outlive its mount. */
void shim_pin_namespace(struct net *net);
void shim_unpin_namespace(struct net *net);

/* All sleep. A table lives as long as its namespace; NULL is a lack of memory. */
struct rpcrdma_paths *rpcrdma_paths_create(void);
void rpcrdma_paths_destroy(struct rpcrdma_paths *paths);
int rpcrdma_paths_replace(struct net *net, const char *text, u32 length);
int rpcrdma_show_paths(struct net *net, struct seq_file *file);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_PATHS_H */
