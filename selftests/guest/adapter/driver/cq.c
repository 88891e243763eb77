// SPDX-License-Identifier: GPL-2.0-only
/* Completion queues. */
#include "driver.h"

/* Stands in a completion for the number of a queue pair that has been destroyed. */
#define NO_QP 0

ASSERT_SAME_VALUE(EMU_SUCCESS, IB_WC_SUCCESS);
ASSERT_SAME_VALUE(EMU_LENGTH_ERROR, IB_WC_LOC_LEN_ERR);
ASSERT_SAME_VALUE(EMU_OPERATION_ERROR, IB_WC_LOC_QP_OP_ERR);
ASSERT_SAME_VALUE(EMU_PROTECTION_ERROR, IB_WC_LOC_PROT_ERR);
ASSERT_SAME_VALUE(EMU_FLUSHED, IB_WC_WR_FLUSH_ERR);
ASSERT_SAME_VALUE(EMU_BIND_ERROR, IB_WC_MW_BIND_ERR);
ASSERT_SAME_VALUE(EMU_REMOTE_REQUEST_ERROR, IB_WC_REM_INV_REQ_ERR);
ASSERT_SAME_VALUE(EMU_REMOTE_ACCESS_ERROR, IB_WC_REM_ACCESS_ERR);
ASSERT_SAME_VALUE(EMU_REMOTE_OPERATION_ERROR, IB_WC_REM_OP_ERR);
ASSERT_SAME_VALUE(EMU_RETRIES_EXHAUSTED, IB_WC_RETRY_EXC_ERR);
ASSERT_SAME_VALUE(EMU_RNR_RETRIES_EXHAUSTED, IB_WC_RNR_RETRY_EXC_ERR);
ASSERT_SAME_VALUE(EMU_RECEIVED, IB_WC_RECV);
ASSERT_SAME_VALUE(EMU_WITH_HEADER, IB_WC_GRH);
ASSERT_SAME_VALUE(EMU_WITH_INVALIDATE, IB_WC_WITH_INVALIDATE);

static int emu_create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
			 COMPAT_CREATE_CQ_REST)
{
	struct emu_device *dev = to_emu_device(ib->device);
	struct emu_command command = { .opcode = EMU_CREATE_CQ };
	struct emu_cq *cq = to_emu_cq(ib);
	int number;

	if (attr->cqe < 1 || attr->cqe > EMU_MAX_CQE ||
	    attr->comp_vector >= dev->ib.num_comp_vectors)
		return -EINVAL;
	number = emu_queue_init(&cq->queue, dev->dma, attr->cqe, sizeof(struct emu_cqe), 0) ?:
		 ida_alloc_max(&dev->cq_numbers, EMU_MAX_CQ - 1, GFP_KERNEL);
	if (number < 0) {
		emu_queue_free(&cq->queue, dev->dma);
		return number;
	}
	ib->cqe = attr->cqe;
	cq->number = number;
	dev->cqs[number] = cq;
	dev->bar->cqs[number] = (struct emu_cq_record) {};

	command.number = number;
	command.cq.ring = cq->queue.ring;
	command.cq.depth = attr->cqe;
	emu_execute(dev, &command);
	return 0;
}

static int emu_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct emu_device *dev = to_emu_device(ib->device);
	struct emu_cq *cq = to_emu_cq(ib);

	emu_destroy(dev, EMU_DESTROY_CQ, cq->number);
	emu_queue_free(&cq->queue, dev->dma);
	ida_free(&dev->cq_numbers, cq->number);
	return 0;
}

static struct emu_cqe *written_entry(const struct emu_cq *cq, u32 index)
{
	struct emu_cqe *cqe = emu_queue_entry(&cq->queue, index);

	/* The engine writes the sequence last. */
	return virt_load_acquire(&cqe->sequence) == index + 1 ? cqe : NULL;
}

void emu_forget_completions(struct emu_cq *cq, u32 qp_number)
{
	struct emu_cqe *cqe;

	guard(spinlock_irqsave)(&cq->queue.lock);
	for (u32 index = cq->queue.retired; (cqe = written_entry(cq, index)); index++) {
		if (cqe->qp_number == qp_number)
			cqe->qp_number = NO_QP;
	}
}

/* A completion frees the entry of its request, and those of the unsignalled ones before it. */
static void retire(struct emu_device *dev, const struct emu_cqe *cqe, struct ib_wc *wc)
{
	struct emu_qp *qp = dev->qps[cqe->qp_number % EMU_MAX_QP];
	struct emu_queue *queue = cqe->opcode == EMU_RECEIVED ? &qp->receives : &qp->sends;

	WRITE_ONCE(queue->retired, cqe->wqe_index + 1);
	*wc = (struct ib_wc) {
		.wr_id = cqe->id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.byte_len = cqe->length,
		.qp = &qp->ib,
		.ex.invalidate_rkey = cqe->invalidated_key,
		.wc_flags = cqe->flags,
		.src_qp = EMU_MANAGEMENT_QP,
		.port_num = 1,
	};
}

static int emu_poll_cq(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct emu_device *dev = to_emu_device(ib->device);
	struct emu_cq *cq = to_emu_cq(ib);
	struct emu_cqe *cqe;
	int found = 0;

	guard(spinlock_irqsave)(&cq->queue.lock);
	for (; found < count && (cqe = written_entry(cq, cq->queue.retired)); cq->queue.retired++) {
		if (cqe->qp_number != NO_QP)
			retire(dev, cqe, &wc[found++]);
	}
	/* From here on the engine may overwrite those entries. */
	virt_store_release(&dev->bar->cqs[cq->number].polled, cq->queue.retired);
	return found;
}

/* Like mlx5, it reports no missed events: entries that are not yet polled raise one at once. */
static int emu_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct emu_device *dev = to_emu_device(ib->device);
	struct emu_cq *cq = to_emu_cq(ib);
	struct emu_cq_record *record = &dev->bar->cqs[cq->number];

	guard(spinlock_irqsave)(&cq->queue.lock);
	WRITE_ONCE(record->polled_when_armed, cq->queue.retired);
	/* The engine reads these two in the other order. */
	virt_store_release(&record->arms, record->arms + 1);
	emu_ring_bell(dev, EMU_BELL_ARM);
	return 0;
}

const struct ib_device_ops emu_cq_ops = {
	.create_cq = emu_create_cq,
	.destroy_cq = emu_destroy_cq,
	.poll_cq = emu_poll_cq,
	.req_notify_cq = emu_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, emu_cq, ib),
};
