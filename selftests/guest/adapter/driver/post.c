// SPDX-License-Identifier: GPL-2.0-only
/* Posting work requests. One that is beyond what its queue was made for gets a warning. */
#include "driver.h"

ASSERT_SAME_VALUE(EMU_WRITE, IB_WR_RDMA_WRITE);
ASSERT_SAME_VALUE(EMU_SEND, IB_WR_SEND);
ASSERT_SAME_VALUE(EMU_READ, IB_WR_RDMA_READ);
ASSERT_SAME_VALUE(EMU_INVALIDATE, IB_WR_LOCAL_INV);
ASSERT_SAME_VALUE(EMU_SEND_WITH_INVALIDATE, IB_WR_SEND_WITH_INV);
ASSERT_SAME_VALUE(EMU_REGISTER, IB_WR_REG_MR);
ASSERT_SAME_VALUE(EMU_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
ASSERT_SAME_VALUE(EMU_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
ASSERT_SAME_VALUE(EMU_REMOTE_READ, IB_ACCESS_REMOTE_READ);

/* The list may be NULL if the count is 0. */
static __always_inline struct emu_wqe *begin_entry(struct emu_queue *queue, u64 id,
						   const struct ib_sge *list, u32 count)
{
	struct emu_wqe *wqe = emu_queue_entry(queue, queue->posted);
	struct emu_sge *sges = (struct emu_sge *)(wqe + 1);

	if (WARN_ONCE(queue->posted - READ_ONCE(queue->retired) >= queue->depth, "queue overrun"))
		return ERR_PTR(-ENOMEM);
	if (WARN_ONCE(count > queue->max_sges, "%u SGEs, room for %u", count, queue->max_sges))
		return ERR_PTR(-EINVAL);
	wqe->id = id;
	wqe->sge_count = count;
	for (u32 i = 0; i < count; i++)
		sges[i] = (struct emu_sge) { list[i].addr, list[i].length, list[i].lkey };
	return wqe;
}

static void address_datagram(struct emu_wqe *wqe, const struct emu_ah *ah)
{
	memcpy(wqe->datagram.source, &ah->source, EMU_GID_SIZE);
	memcpy(wqe->datagram.destination, &ah->destination, EMU_GID_SIZE);
}

static void describe_registration(struct emu_wqe *wqe, const struct ib_reg_wr *wr)
{
	wqe->key = wr->key;
	wqe->region.address = wr->mr->iova;
	wqe->region.length = wr->mr->length;
	wqe->region.access = wr->access;
	wqe->region.entries = to_emu_mr(wr->mr)->entries;
}

static int write_send(struct emu_qp *qp, const struct ib_send_wr *wr)
{
	bool has_data = wr->opcode != IB_WR_REG_MR && wr->opcode != IB_WR_LOCAL_INV;
	struct emu_wqe *wqe;

	if (READ_ONCE(qp->context.state) < IB_QPS_RTS || wr->send_flags & IB_SEND_INLINE)
		return -EINVAL;
	wqe = begin_entry(&qp->sends, wr->wr_id, wr->sg_list, has_data ? wr->num_sge : 0);
	if (IS_ERR(wqe))
		return PTR_ERR(wqe);
	wqe->opcode = wr->opcode;
	wqe->signalled = qp->signals_all || wr->send_flags & IB_SEND_SIGNALED;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_INV:
		wqe->completion_opcode = IB_WC_SEND;
		wqe->key = wr->ex.invalidate_rkey;
		if (qp->ib.qp_type == IB_QPT_GSI)
			address_datagram(wqe, to_emu_ah(ud_wr(wr)->ah));
		return 0;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_WRITE:
		wqe->completion_opcode =
			wr->opcode == IB_WR_RDMA_READ ? IB_WC_RDMA_READ : IB_WC_RDMA_WRITE;
		wqe->key = rdma_wr(wr)->rkey;
		wqe->remote_address = rdma_wr(wr)->remote_addr;
		return 0;
	case IB_WR_REG_MR:
		wqe->completion_opcode = IB_WC_REG_MR;
		describe_registration(wqe, reg_wr(wr));
		return 0;
	case IB_WR_LOCAL_INV:
		wqe->completion_opcode = IB_WC_LOCAL_INV;
		wqe->key = wr->ex.invalidate_rkey;
		return 0;
	default:
		return -EINVAL;
	}
}

static int emu_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	struct emu_device *dev = to_emu_device(ib->device);
	struct emu_qp *qp = to_emu_qp(ib);
	int error = 0;

	guard(spinlock_irqsave)(&qp->sends.lock);
	for (; wr; wr = wr->next, qp->sends.posted++) {
		error = write_send(qp, wr);
		if (error) {
			*bad = wr;
			break;
		}
	}
	/* The engine may look before the bell rings. */
	virt_store_release(&dev->bar->qps[ib->qp_num % EMU_MAX_QP].sends, qp->sends.posted);
	emu_ring_bell(dev, EMU_BELL_SEND);
	return error;
}

static int emu_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct emu_queue *queue = &to_emu_qp(ib)->receives;
	struct emu_device *dev = to_emu_device(ib->device);
	int error = 0;

	guard(spinlock_irqsave)(&queue->lock);
	for (; wr; wr = wr->next, queue->posted++) {
		error = PTR_ERR_OR_ZERO(begin_entry(queue, wr->wr_id, wr->sg_list, wr->num_sge));
		if (error) {
			*bad = wr;
			break;
		}
	}
	/* No bell: the engine looks when a message comes. */
	virt_store_release(&dev->bar->qps[ib->qp_num % EMU_MAX_QP].receives, queue->posted);
	return error;
}

const struct ib_device_ops emu_post_ops = {
	.post_send = emu_post_send,
	.post_recv = emu_post_recv,
};
