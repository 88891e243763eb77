// SPDX-License-Identifier: GPL-2.0-only
#include <rdma/ib_verbs.h>

#include <rpcrdma/shim/cm.h>
#include <rpcrdma/shim/verbs.h>

#include "../compat/rdma.h"
#include "../internal.h"

#define ASSERT_SAME_FIELD(ours, our_field, theirs, their_field)				\
	static_assert(offsetof(struct ours, our_field) == offsetof(struct theirs, their_field) && \
		      sizeof_field(struct ours, our_field) ==				\
		      sizeof_field(struct theirs, their_field))

static_assert(sizeof(struct shim_sge) == sizeof(struct ib_sge));
ASSERT_SAME_FIELD(shim_sge, address, ib_sge, addr);
ASSERT_SAME_FIELD(shim_sge, length, ib_sge, length);
ASSERT_SAME_FIELD(shim_sge, key, ib_sge, lkey);

static_assert(sizeof(struct shim_send_wr) >= sizeof(struct ib_rdma_wr));
static_assert(sizeof(struct shim_send_wr) >= sizeof(struct ib_reg_wr));
ASSERT_SAME_FIELD(shim_send_wr, next, ib_send_wr, next);
ASSERT_SAME_FIELD(shim_send_wr, id, ib_send_wr, wr_id);
ASSERT_SAME_FIELD(shim_send_wr, sges, ib_send_wr, sg_list);
ASSERT_SAME_FIELD(shim_send_wr, sge_count, ib_send_wr, num_sge);
ASSERT_SAME_FIELD(shim_send_wr, opcode, ib_send_wr, opcode);
ASSERT_SAME_FIELD(shim_send_wr, flags, ib_send_wr, send_flags);
ASSERT_SAME_FIELD(shim_send_wr, invalidate_key, ib_send_wr, ex.invalidate_rkey);
ASSERT_SAME_FIELD(shim_send_wr, remote.address, ib_rdma_wr, remote_addr);
ASSERT_SAME_FIELD(shim_send_wr, remote.key, ib_rdma_wr, rkey);
ASSERT_SAME_FIELD(shim_send_wr, region.mr, ib_reg_wr, mr);
ASSERT_SAME_FIELD(shim_send_wr, region.key, ib_reg_wr, key);
ASSERT_SAME_FIELD(shim_send_wr, region.access, ib_reg_wr, access);

static_assert(sizeof(struct shim_recv_wr) == sizeof(struct ib_recv_wr));
ASSERT_SAME_FIELD(shim_recv_wr, next, ib_recv_wr, next);
ASSERT_SAME_FIELD(shim_recv_wr, id, ib_recv_wr, wr_id);
ASSERT_SAME_FIELD(shim_recv_wr, sges, ib_recv_wr, sg_list);
ASSERT_SAME_FIELD(shim_recv_wr, sge_count, ib_recv_wr, num_sge);

static_assert(sizeof(struct shim_wc) >= sizeof(struct ib_wc));
ASSERT_SAME_FIELD(shim_wc, id, ib_wc, wr_id);
ASSERT_SAME_FIELD(shim_wc, status, ib_wc, status);
ASSERT_SAME_FIELD(shim_wc, vendor_error, ib_wc, vendor_err);
ASSERT_SAME_FIELD(shim_wc, length, ib_wc, byte_len);
ASSERT_SAME_FIELD(shim_wc, invalidated_key, ib_wc, ex.invalidate_rkey);
ASSERT_SAME_FIELD(shim_wc, flags, ib_wc, wc_flags);

ASSERT_SAME_VALUE(SHIM_OP_WRITE, IB_WR_RDMA_WRITE);
ASSERT_SAME_VALUE(SHIM_OP_SEND, IB_WR_SEND);
ASSERT_SAME_VALUE(SHIM_OP_READ, IB_WR_RDMA_READ);
ASSERT_SAME_VALUE(SHIM_OP_INVALIDATE, IB_WR_LOCAL_INV);
ASSERT_SAME_VALUE(SHIM_OP_SEND_WITH_INVALIDATE, IB_WR_SEND_WITH_INV);
ASSERT_SAME_VALUE(SHIM_OP_REGISTER, IB_WR_REG_MR);
ASSERT_SAME_VALUE(SHIM_DRIVER_BNXT_RE, RDMA_DRIVER_BNXT_RE);
ASSERT_SAME_VALUE(SHIM_DRIVER_HNS, RDMA_DRIVER_HNS);
ASSERT_SAME_VALUE(SHIM_DRIVER_RXE, RDMA_DRIVER_RXE);
ASSERT_SAME_VALUE(SHIM_DRIVER_HFI1, RDMA_DRIVER_HFI1);
ASSERT_SAME_VALUE(SHIM_DRIVER_SIW, RDMA_DRIVER_SIW);
ASSERT_SAME_VALUE(SHIM_TO_DEVICE, DMA_TO_DEVICE);
ASSERT_SAME_VALUE(SHIM_FROM_DEVICE, DMA_FROM_DEVICE);
ASSERT_SAME_VALUE(SHIM_SEND_SIGNALLED, IB_SEND_SIGNALED);
ASSERT_SAME_VALUE(SHIM_WC_WITH_INVALIDATE, IB_WC_WITH_INVALIDATE);
ASSERT_SAME_VALUE(SHIM_WC_SUCCESS, IB_WC_SUCCESS);
ASSERT_SAME_VALUE(SHIM_WC_LOCAL_LENGTH_ERROR, IB_WC_LOC_LEN_ERR);
ASSERT_SAME_VALUE(SHIM_WC_FLUSHED, IB_WC_WR_FLUSH_ERR);
ASSERT_SAME_VALUE(SHIM_WC_REMOTE_INVALID_REQUEST, IB_WC_REM_INV_REQ_ERR);
ASSERT_SAME_VALUE(SHIM_WC_REMOTE_ACCESS_ERROR, IB_WC_REM_ACCESS_ERR);
ASSERT_SAME_VALUE(SHIM_WC_REMOTE_OPERATION_ERROR, IB_WC_REM_OP_ERR);
ASSERT_SAME_VALUE(SHIM_WC_RETRIES_EXHAUSTED, IB_WC_RETRY_EXC_ERR);
ASSERT_SAME_VALUE(SHIM_WC_NOT_READY_RETRIES_EXHAUSTED, IB_WC_RNR_RETRY_EXC_ERR);
ASSERT_SAME_VALUE(SHIM_ACCESS_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
ASSERT_SAME_VALUE(SHIM_ACCESS_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
ASSERT_SAME_VALUE(SHIM_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ);

int shim_pd_create(struct ib_device *device, struct ib_pd **pd)
{
	struct ib_pd *created = ib_alloc_pd(device, 0);

	if (IS_ERR(created))
		return PTR_ERR(created);
	*pd = created;
	return 0;
}

void shim_pd_destroy(struct ib_pd *pd)
{
	ib_dealloc_pd(pd);
}

u32 shim_pd_local_key(const struct ib_pd *pd)
{
	return pd->local_dma_lkey;
}

static void forward_completion_event(struct ib_cq *cq, void *connection)
{
	rpcrdma_completion_event(connection);
}

void shim_forward_queue_event(struct ib_event *event, void *connection)
{
	rpcrdma_queue_event(connection, event->event);
}

int shim_cq_create(struct ib_device *device, u32 entries, u32 vector,
		   struct rpcrdma_connection *connection, struct ib_cq **cq)
{
	const struct ib_cq_init_attr attributes = { .cqe = entries, .comp_vector = vector };
	struct ib_cq *created = ib_create_cq(device, forward_completion_event,
					     shim_forward_queue_event, connection, &attributes);

	if (IS_ERR(created))
		return PTR_ERR(created);
	*cq = created;
	return 0;
}

void shim_cq_destroy(struct ib_cq *cq)
{
	ib_destroy_cq(cq);
}

u32 shim_cq_poll(struct ib_cq *cq, struct shim_wc *completions, u32 count)
{
	int polled = ib_poll_cq(cq, count, (struct ib_wc *)completions);

	compat_spread_completions(completions, polled);
	return max(polled, 0);
}

bool shim_cq_arm(struct ib_cq *cq)
{
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

int shim_qp_post_send(struct ib_qp *qp, const struct shim_send_wr *first)
{
	return ib_post_send(qp, (const struct ib_send_wr *)first, NULL);
}

int shim_qp_post_recv(struct ib_qp *qp, const struct shim_recv_wr *first)
{
	return ib_post_recv(qp, (const struct ib_recv_wr *)first, NULL);
}

int shim_qp_set_error(struct ib_qp *qp)
{
	struct ib_qp_attr attributes = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(qp, &attributes, IB_QP_STATE);
}

int shim_mr_create(struct ib_pd *pd, u32 pages, bool with_gaps, struct ib_mr **mr)
{
	enum ib_mr_type type = with_gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG;
	struct ib_mr *created = ib_alloc_mr(pd, type, pages);

	if (IS_ERR(created))
		return PTR_ERR(created);
	*mr = created;
	return 0;
}

void shim_mr_destroy(struct ib_mr *mr)
{
	ib_dereg_mr(mr);
}

/* The verb's own offset would not do: qedr ignores it, and siw applies it only in part. */
int shim_mr_assign(struct ib_mr *mr, struct scatterlist *table, u32 first, u32 count,
		   struct shim_dma_extent part_of_first, u32 page_size)
{
	struct scatterlist *entry = &table[first];
	const struct shim_dma_extent whole = { sg_dma_address(entry), sg_dma_len(entry) };
	int taken;

	sg_dma_address(entry) = part_of_first.address;
	sg_dma_len(entry) = part_of_first.length;
	taken = ib_map_mr_sg(mr, entry, count, NULL, page_size);
	sg_dma_address(entry) = whole.address;
	sg_dma_len(entry) = whole.length;
	return taken;
}

void shim_mr_describe(const struct ib_mr *mr, struct shim_region *region)
{
	*region = (struct shim_region) {
		.address = mr->iova,
		.length = mr->length,
		.local_key = mr->lkey,
		.remote_key = mr->rkey,
	};
}

void shim_mr_rename(struct ib_mr *mr, u8 key_byte, u64 address, struct shim_region *renamed)
{
	ib_update_fast_reg_key(mr, key_byte);
	mr->iova = address;
	shim_mr_describe(mr, renamed);
}

int shim_dma_map(struct ib_device *device, u8 *buffer, u32 length, enum shim_direction direction,
		 u64 *address)
{
	*address = ib_dma_map_single(device, buffer, length, (enum dma_data_direction)direction);
	return ib_dma_mapping_error(device, *address);
}

void shim_dma_unmap(struct ib_device *device, u64 address, u32 length,
		    enum shim_direction direction)
{
	if (!ib_uses_virt_dma(device))
		dma_unmap_single_attrs(device->dma_device, address, length,
				       (enum dma_data_direction)direction, DMA_ATTR_SKIP_CPU_SYNC);
}

void shim_dma_sync_for_cpu(struct ib_device *device, u64 address, u32 length,
			   enum shim_direction direction)
{
	ib_dma_sync_single_for_cpu(device, address, length, (enum dma_data_direction)direction);
}

void shim_dma_sync_for_device(struct ib_device *device, u64 address, u32 length,
			      enum shim_direction direction)
{
	ib_dma_sync_single_for_device(device, address, length, (enum dma_data_direction)direction);
}

u32 shim_dma_map_sg(struct ib_device *device, struct scatterlist *table, u32 first, u32 count,
		    enum shim_direction direction)
{
	compat_clear_dma_flags(&table[first]);
	return ib_dma_map_sg(device, &table[first], count, (enum dma_data_direction)direction);
}

void shim_dma_unmap_sg(struct ib_device *device, struct scatterlist *table, u32 first, u32 count,
		       enum shim_direction direction)
{
	ib_dma_unmap_sg(device, &table[first], count, (enum dma_data_direction)direction);
}

void shim_dma_sg_describe(const struct scatterlist *table, u32 first, u32 count, u32 key,
			  struct shim_sge *sges)
{
	const struct scatterlist *extent = &table[first];

	for (const struct shim_sge *end = sges + count; sges < end; extent++)
		*sges++ = (struct shim_sge) { sg_dma_address(extent), sg_dma_len(extent), key };
}

void shim_dma_sg_copy_extents(struct scatterlist *table, u32 first, u32 count, u32 to)
{
	for (u32 i = 0; i < count; i++) {
		sg_dma_address(&table[to + i]) = sg_dma_address(&table[first + i]);
		sg_dma_len(&table[to + i]) = sg_dma_len(&table[first + i]);
	}
}

const char *shim_wc_status_text(u32 status)
{
	return ib_wc_status_msg(status);
}
