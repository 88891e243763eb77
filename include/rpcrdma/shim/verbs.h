/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA verbs. shim/rdma/verbs.c checks every mirrored layout and value at build time. */
#ifndef RPCRDMA_SHIM_VERBS_H
#define RPCRDMA_SHIM_VERBS_H

#include <rpcrdma/shim/types.h>

struct ib_cq;
struct ib_device;
struct ib_mr;
struct ib_pd;
struct ib_qp;
struct scatterlist;

enum shim_opcode {
	SHIM_OP_WRITE = 0,
	SHIM_OP_SEND = 2,
	SHIM_OP_READ = 4,
	SHIM_OP_INVALIDATE = 7,
	SHIM_OP_SEND_WITH_INVALIDATE = 9,
	SHIM_OP_REGISTER = 0x20,
};

enum shim_direction {
	SHIM_TO_DEVICE = 1,
	SHIM_FROM_DEVICE = 2,
};

/* Mirrors enum rdma_driver_id. */
enum shim_driver {
	SHIM_DRIVER_BNXT_RE = 6,
	SHIM_DRIVER_HNS = 12,
	SHIM_DRIVER_RXE = 14,
	SHIM_DRIVER_HFI1 = 15,
	SHIM_DRIVER_SIW = 18,
};

#define SHIM_SEND_SIGNALLED 2U
#define SHIM_WC_WITH_INVALIDATE 4U
#define SHIM_WC_SUCCESS 0U
#define SHIM_WC_LOCAL_LENGTH_ERROR 1U
#define SHIM_WC_FLUSHED 5U
#define SHIM_WC_REMOTE_INVALID_REQUEST 9U
#define SHIM_WC_REMOTE_ACCESS_ERROR 10U
#define SHIM_WC_REMOTE_OPERATION_ERROR 11U
#define SHIM_WC_RETRIES_EXHAUSTED 12U
#define SHIM_WC_NOT_READY_RETRIES_EXHAUSTED 13U
#define SHIM_ACCESS_LOCAL_WRITE 1U
#define SHIM_ACCESS_REMOTE_WRITE 2U
#define SHIM_ACCESS_REMOTE_READ 4U

/* Mirrors struct ib_sge. */
struct shim_sge {
	u64 address;
	u32 length;
	u32 key;
};

/* Mirrors struct ib_send_wr and its extensions ib_rdma_wr and ib_reg_wr. */
struct shim_send_wr {
	struct shim_send_wr *next;
	u64 id;
	struct shim_sge *sges;
	u32 sge_count;
	enum shim_opcode opcode;
	u32 flags;
	u32 invalidate_key;
	union {
		struct {
			u64 address;
			u32 key;
		} remote;
		struct {
			struct ib_mr *mr;
			u32 key;
			u32 access;
		} region;
	};
	u32 length; /* ours alone: of the scatter entries, or of the region */
};

/* Mirrors struct ib_recv_wr. */
struct shim_recv_wr {
	struct shim_recv_wr *next;
	u64 id;
	struct shim_sge *sges;
	u32 sge_count;
};

/* Mirrors struct ib_wc. */
struct shim_wc {
	u64 id;
	u32 status;
	u32 opcode;
	u32 vendor_error;
	u32 length;
	struct ib_qp *qp;
	u32 invalidated_key;
	u32 unused[2];
	u32 flags;
	u32 unused_tail[5];
};

struct shim_device_limits {
	u32 max_queue_depth;
	u32 max_completions;
	u32 max_send_sges;
	u32 max_read_sges;
	u32 max_region_pages;
	u32 max_incoming_reads;
	u32 max_outgoing_reads;
	u32 completion_vectors;
	bool fast_registration;
	bool regions_with_gaps;
	bool iwarp;
	u64 region_page_sizes;	/* a bit for each */
	u32 driver;		/* a shim_driver, or one that has no quirks */
	/* Of the DMA API, in bytes. Each is 0 if there is no limit. */
	u32 max_segment;	/* one entry of a scatterlist */
	u32 max_mapping;	/* only bounce buffers have one */
	u32 best_mapping;	/* behind an IOMMU, what the per-CPU cache of addresses holds */
};

struct shim_dma_extent {
	u64 address;
	u32 length;
};

/* What a memory region describes, as its next registration will announce it. */
struct shim_region {
	u64 address;
	u32 length;
	u32 local_key;
	u32 remote_key;
};

#ifdef __cplusplus
extern "C" {
#endif

/* Creating and destroying an object sleeps. */
int shim_pd_create(struct ib_device *device, struct ib_pd **pd);
void shim_pd_destroy(struct ib_pd *pd);
u32 shim_pd_local_key(const struct ib_pd *pd);

int shim_cq_create(struct ib_device *device, u32 entries, u32 vector,
		   struct rpcrdma_connection *connection, struct ib_cq **cq);
void shim_cq_destroy(struct ib_cq *cq);
u32 shim_cq_poll(struct ib_cq *cq, struct shim_wc *completions, u32 count);
/* Asks for one notification. Returns true if a completion may have come too early for it. */
bool shim_cq_arm(struct ib_cq *cq);

int shim_qp_post_send(struct ib_qp *qp, const struct shim_send_wr *first);
int shim_qp_post_recv(struct ib_qp *qp, const struct shim_recv_wr *first);
int shim_qp_set_error(struct ib_qp *qp); /* sleeps */

int shim_mr_create(struct ib_pd *pd, u32 pages, bool with_gaps, struct ib_mr **mr);
void shim_mr_destroy(struct ib_mr *mr);
/*
 * Describes as much of the mapped entries as the region can, with a part of the first in place of
 * the whole. Returns how many it took in full; unless that is positive, the region is of no use.
 */
int shim_mr_assign(struct ib_mr *mr, struct scatterlist *table, u32 first, u32 count,
		   struct shim_dma_extent part_of_first, u32 page_size);
void shim_mr_describe(const struct ib_mr *mr, struct shim_region *region);
void shim_mr_rename(struct ib_mr *mr, u8 key_byte, u64 address, struct shim_region *renamed);

int shim_dma_map(struct ib_device *device, u8 *buffer, u32 length, enum shim_direction direction,
		 u64 *address);
/* Leaves the CPU's view alone: nfsd may be decrypting in the buffer. */
void shim_dma_unmap(struct ib_device *device, u64 address, u32 length,
		    enum shim_direction direction);
void shim_dma_sync_for_cpu(struct ib_device *device, u64 address, u32 length,
			   enum shim_direction direction);
void shim_dma_sync_for_device(struct ib_device *device, u64 address, u32 length,
			      enum shim_direction direction);

/* Returns the number of extents, which an IOMMU can make smaller than count; 0 on failure. */
u32 shim_dma_map_sg(struct ib_device *device, struct scatterlist *table, u32 first, u32 count,
		    enum shim_direction direction);
void shim_dma_unmap_sg(struct ib_device *device, struct scatterlist *table, u32 first, u32 count,
		       enum shim_direction direction);
/* Extents are kept in the entries too, from the first of a mapping on. */
void shim_dma_sg_describe(const struct scatterlist *table, u32 first, u32 count, u32 key,
			  struct shim_sge *sges);
void shim_dma_sg_copy_extents(struct scatterlist *table, u32 first, u32 count, u32 to);

const char *shim_wc_status_text(u32 status);

/* Any context, hard interrupts included. */
void rpcrdma_completion_event(struct rpcrdma_connection *connection);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_VERBS_H */
