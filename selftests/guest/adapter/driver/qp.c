// SPDX-License-Identifier: GPL-2.0-only
/* The life of a queue pair: a reliable connection, or the one for management datagrams. */
#include "driver.h"

ASSERT_SAME_VALUE(EMU_READY_TO_RECEIVE, IB_QPS_RTR);
ASSERT_SAME_VALUE(EMU_READY_TO_SEND, IB_QPS_RTS);
ASSERT_SAME_VALUE(EMU_BROKEN, IB_QPS_ERR);

static void free_queues(struct emu_device *dev, struct emu_qp *qp)
{
	emu_queue_free(&qp->sends, dev->dma);
	emu_queue_free(&qp->receives, dev->dma);
}

static int take_number(struct emu_device *dev, enum ib_qp_type type)
{
	int slot;

	if (type == IB_QPT_GSI)
		return ida_alloc_range(&dev->qp_slots, EMU_MANAGEMENT_QP, EMU_MANAGEMENT_QP,
				       GFP_KERNEL);
	slot = ida_alloc_range(&dev->qp_slots, EMU_MANAGEMENT_QP + 1, EMU_MAX_QP - 1, GFP_KERNEL);
	if (slot < 0)
		return slot;
	/* ib_cm takes a number that comes back soon for a stale connection. */
	return ((u32)atomic_inc_return(&dev->serial) * EMU_MAX_QP + slot) & IB_QPN_MASK;
}

static int emu_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct emu_device *dev = to_emu_device(ib->device);
	const struct ib_qp_cap *cap = &attr->cap;
	struct emu_qp *qp = to_emu_qp(ib);
	int number;

	if ((attr->qp_type != IB_QPT_GSI && attr->qp_type != IB_QPT_RC) || attr->srq ||
	    cap->max_inline_data)
		return -EOPNOTSUPP;
	if (max(cap->max_send_wr, cap->max_recv_wr) > EMU_MAX_WR ||
	    max(cap->max_send_sge, cap->max_recv_sge) > EMU_MAX_SGE)
		return -EINVAL;
	number = emu_queue_init(&qp->sends, dev->dma, cap->max_send_wr, sizeof(struct emu_wqe),
				cap->max_send_sge) ?:
		 emu_queue_init(&qp->receives, dev->dma, cap->max_recv_wr, sizeof(struct emu_wqe),
				cap->max_recv_sge) ?:
		 take_number(dev, attr->qp_type);
	if (number < 0) {
		free_queues(dev, qp);
		return number;
	}
	ib->qp_num = number;
	mutex_init(&qp->context_lock);
	qp->signals_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->context = (struct emu_qp_context) {
		.sends = qp->sends.ring,
		.receives = qp->receives.ring,
		.pd = to_emu_pd(ib->pd)->number,
		.send_cq = to_emu_cq(attr->send_cq)->number,
		.receive_cq = to_emu_cq(attr->recv_cq)->number,
	};
	dev->qps[number % EMU_MAX_QP] = qp;
	dev->bar->qps[number % EMU_MAX_QP] = (struct emu_qp_record) {};
	return 0;
}

static void take_attributes(struct emu_qp_context *context, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_STATE)
		context->state = attr->qp_state;
	if (mask & IB_QP_ACCESS_FLAGS)
		context->access = attr->qp_access_flags;
	if (mask & IB_QP_AV)
		memcpy(context->peer_gid, &attr->ah_attr.grh.dgid, EMU_GID_SIZE);
	if (mask & IB_QP_DEST_QPN)
		context->peer_number = attr->dest_qp_num;
	if (mask & IB_QP_TIMEOUT)
		context->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		context->retries = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		context->rnr_retries = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		context->rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		context->reads_out = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		context->reads_in = attr->max_dest_rd_atomic;
}

/* The engine hears of a queue pair when it is first modified. */
static int emu_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct emu_command command = { .opcode = EMU_SET_QP, .number = ib->qp_num };
	struct emu_qp *qp = to_emu_qp(ib);
	enum ib_qp_state next;

	guard(mutex)(&qp->context_lock);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->context.state;
	if (next == IB_QPS_RESET ||
	    !ib_modify_qp_is_ok(qp->context.state, next, ib->qp_type, mask))
		return -EINVAL;
	if ((mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > EMU_MAX_READS) ||
	    (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > EMU_MAX_READS))
		return -EINVAL;
	take_attributes(&qp->context, attr, mask);
	command.qp = qp->context;
	emu_execute(to_emu_device(ib->device), &command);
	return 0;
}

/* What 'rdma resource show' prints. The state is the last that was set. */
static int emu_query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	struct emu_qp *qp = to_emu_qp(ib);

	guard(mutex)(&qp->context_lock);
	*attr = (struct ib_qp_attr) {
		.qp_state = qp->context.state,
		.dest_qp_num = qp->context.peer_number,
		.port_num = 1,
	};
	*init = (struct ib_qp_init_attr) { .qp_type = ib->qp_type };
	return 0;
}

static int emu_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct emu_device *dev = to_emu_device(ib->device);

	emu_destroy(dev, EMU_DESTROY_QP, ib->qp_num);
	emu_forget_completions(to_emu_cq(ib->send_cq), ib->qp_num);
	emu_forget_completions(to_emu_cq(ib->recv_cq), ib->qp_num);
	free_queues(dev, to_emu_qp(ib));
	ida_free(&dev->qp_slots, ib->qp_num % EMU_MAX_QP);
	return 0;
}

const struct ib_device_ops emu_qp_ops = {
	.create_qp = emu_create_qp,
	.modify_qp = emu_modify_qp,
	.query_qp = emu_query_qp,
	.destroy_qp = emu_destroy_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, emu_qp, ib),
};
