/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel verbs for the emulated adapter: RoCE v2 with the addresses of an Ethernet interface. */
#ifndef RPCRDMA_ADAPTER_DRIVER_H
#define RPCRDMA_ADAPTER_DRIVER_H

#include <rdma/ib_verbs.h>

#include "compat.h"
#include "queue.h"

#define EMU_MAX_WR 32768
#define EMU_MAX_CQE 65536
#define EMU_MAX_REGION_ENTRIES 65536
#define EMU_MAX_READS 16

#define ASSERT_SAME_VALUE(ours, theirs) static_assert((int)(ours) == (int)(theirs))

struct emu_pd {
	struct ib_pd ib;
	u32 number;
};

struct emu_ah {
	struct ib_ah ib;
	union ib_gid source;
	union ib_gid destination;
};

struct emu_cq {
	struct ib_cq ib;
	struct emu_queue queue;
	u32 number;
};

struct emu_qp {
	struct ib_qp ib;
	struct emu_queue sends;
	struct emu_queue receives;
	struct mutex context_lock; /* the connection manager and its user both modify it */
	struct emu_qp_context context;
	bool signals_all;
};

struct emu_mr {
	struct ib_mr ib;
	struct emu_sge *table;
	dma_addr_t table_address;
	u32 capacity;
	u32 entries;
};

struct emu_device {
	struct ib_device ib;
	struct device *dma;
	void __iomem *registers;
	struct emu_bar *bar;
	struct mutex command_lock; /* the BAR has room for one command */
	struct completion command_done;
	u32 events_seen;
	atomic_t serial;
	struct ida qp_slots;
	struct ida cq_numbers;
	struct ida mr_numbers;
	struct emu_qp *qps[EMU_MAX_QP];
	struct emu_cq *cqs[EMU_MAX_CQ];
};

#define to_emu_device(device) container_of(device, struct emu_device, ib)
#define to_emu_pd(pd) container_of(pd, struct emu_pd, ib)
#define to_emu_ah(ah) container_of(ah, struct emu_ah, ib)
#define to_emu_cq(cq) container_of(cq, struct emu_cq, ib)
#define to_emu_qp(qp) container_of(qp, struct emu_qp, ib)
#define to_emu_mr(mr) container_of(mr, struct emu_mr, ib)

void emu_ring_bell(struct emu_device *dev, enum emu_bell bell);
void emu_execute(struct emu_device *dev, const struct emu_command *command);
void emu_destroy(struct emu_device *dev, enum emu_command_opcode opcode, u32 number);
int emu_register(struct emu_device *dev);
void emu_forget_completions(struct emu_cq *cq, u32 qp_number);

extern const struct ib_device_ops emu_cq_ops;
extern const struct ib_device_ops emu_qp_ops;
extern const struct ib_device_ops emu_post_ops;
extern const struct ib_device_ops emu_mr_ops;

#endif /* RPCRDMA_ADAPTER_DRIVER_H */
