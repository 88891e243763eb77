/* SPDX-License-Identifier: GPL-2.0-only */
/* What the suites need of the kernel beyond the module's own shims. */
#ifndef RPCRDMA_KUNIT_SHIM_H
#define RPCRDMA_KUNIT_SHIM_H

#include <rpcrdma/shim/types.h>

/* A suite is an array of these that ends with an empty one. */
struct shim_kunit_case {
	const char *name;
	void (*run)(void);
};

#ifdef __cplusplus
extern "C" {
#endif

extern const struct shim_kunit_case rpcrdma_kunit_call_plan[];
extern const struct shim_kunit_case rpcrdma_kunit_credits[];
extern const struct shim_kunit_case rpcrdma_kunit_dma_buffer[];
extern const struct shim_kunit_case rpcrdma_kunit_header[];
extern const struct shim_kunit_case rpcrdma_kunit_list[];
extern const struct shim_kunit_case rpcrdma_kunit_lock[];
extern const struct shim_kunit_case rpcrdma_kunit_mapping[];
extern const struct shim_kunit_case rpcrdma_kunit_memory_region[];
extern const struct shim_kunit_case rpcrdma_kunit_pacing[];
extern const struct shim_kunit_case rpcrdma_kunit_path[];
extern const struct shim_kunit_case rpcrdma_kunit_pool[];
extern const struct shim_kunit_case rpcrdma_kunit_device[];
extern const struct shim_kunit_case rpcrdma_kunit_private_data[];
extern const struct shim_kunit_case rpcrdma_kunit_queue_plan[];
extern const struct shim_kunit_case rpcrdma_kunit_read_layout[];
extern const struct shim_kunit_case rpcrdma_kunit_compound[];
extern const struct shim_kunit_case rpcrdma_kunit_session[];
extern const struct shim_kunit_case rpcrdma_kunit_reply_plan[];
extern const struct shim_kunit_case rpcrdma_kunit_states[];
extern const struct shim_kunit_case rpcrdma_kunit_stock[];
extern const struct shim_kunit_case rpcrdma_kunit_wait[];
extern const struct shim_kunit_case rpcrdma_kunit_work[];
extern const struct shim_kunit_case rpcrdma_kunit_xdr_buffer[];

void rpcrdma_kunit_run(const struct shim_kunit_case *test_case);

/* Both return: KUnit's assertions would end the thread and skip destructors. */
void shim_kunit_fail(const char *file, u32 line, const char *expectation);
void shim_kunit_show(const char *label, u64 value);

/* These sleep until they succeed. Freed by shim_free() and shim_page_put(). */
void *shim_kunit_alloc(size_t size);	/* at most two pages */
struct page *shim_kunit_page_alloc(void);
/* Fills the array with the pages of one aligned block, in order. Each is freed by itself. */
void shim_kunit_adjacent_pages_alloc(struct page **pages, u32 count);

u32 shim_kunit_page_references(struct page *page);
bool shim_kunit_interrupts_disabled(void);
/* The address that the rig gives the server, with port 0. */
void shim_kunit_guest_address(struct shim_address *address);
struct net *shim_kunit_network(void);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_KUNIT_SHIM_H */
