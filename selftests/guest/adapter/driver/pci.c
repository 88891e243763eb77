// SPDX-License-Identifier: GPL-2.0-only
/* The PCI function: its doorbells, its commands and its interrupt. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "driver.h"

#define IVSHMEM_DEVICE_ID 0x1110
#define IVSHMEM_REGISTERS_BAR 0
#define IVSHMEM_MEMORY_BAR 2
#define IVSHMEM_DOORBELL 12 /* takes peer << 16 | vector, and the engine is peer 0 */
#define Q35_IOMMU_ROOT_TABLE_REGISTER 0xfed90020

ASSERT_SAME_VALUE(EMU_ACCESS_VIOLATION, IB_EVENT_QP_ACCESS_ERR);
ASSERT_SAME_VALUE(EMU_FIRST_PACKET, IB_EVENT_COMM_EST);

void emu_ring_bell(struct emu_device *dev, enum emu_bell bell)
{
	writel(bell, dev->registers + IVSHMEM_DOORBELL);
}

void emu_execute(struct emu_device *dev, const struct emu_command *command)
{
	guard(mutex)(&dev->command_lock);
	dev->bar->command = *command;
	/* The engine may look before the bell rings. */
	virt_store_release(&dev->bar->commands_issued, dev->bar->commands_issued + 1);
	emu_ring_bell(dev, EMU_BELL_COMMAND);
	wait_for_completion(&dev->command_done);
}

/* Events are handled in order, so once this returns no handler uses the object. */
void emu_destroy(struct emu_device *dev, enum emu_command_opcode opcode, u32 number)
{
	emu_execute(dev, &(struct emu_command) { .opcode = opcode, .number = number });
}

static void handle_event(struct emu_device *dev, struct emu_event event)
{
	struct ib_event report = { .device = &dev->ib };
	struct ib_cq *cq;
	struct ib_qp *qp;

	switch (event.kind) {
	case EMU_EVENT_COMMAND:
		complete(&dev->command_done);
		break;
	case EMU_EVENT_COMPLETION:
		cq = &dev->cqs[event.number]->ib;
		cq->comp_handler(cq, cq->cq_context);
		break;
	case EMU_EVENT_CQ_ERROR:
		cq = &dev->cqs[event.number]->ib;
		report.event = IB_EVENT_CQ_ERR;
		report.element.cq = cq;
		if (cq->event_handler)
			cq->event_handler(&report, cq->cq_context);
		break;
	case EMU_EVENT_QP:
		qp = &dev->qps[event.number % EMU_MAX_QP]->ib;
		report.event = event.qp_event;
		report.element.qp = qp;
		if (qp->event_handler)
			qp->event_handler(&report, qp->qp_context);
		break;
	}
}

static irqreturn_t emu_interrupt(int irq, void *context)
{
	struct emu_device *dev = context;

	/* The engine counts an event once it has written it. */
	while (dev->events_seen != virt_load_acquire(&dev->bar->events_raised))
		handle_event(dev, dev->bar->events[dev->events_seen++ % EMU_MAX_EVENTS]);
	return IRQ_HANDLED;
}

/* The engine's accesses do not pass through QEMU, so it walks the IOMMU's tables itself. */
static int describe_iommu(struct pci_dev *pci, struct emu_iommu *iommu)
{
	void __iomem *root_table;

	if (!device_iommu_mapped(&pci->dev))
		return 0;
	root_table = ioremap(Q35_IOMMU_ROOT_TABLE_REGISTER, sizeof(u64));
	if (!root_table)
		return -ENOMEM;
	iommu->root_table = readq(root_table);
	iommu->bus = pci->bus->number;
	iommu->function = pci->devfn;
	iounmap(root_table);
	return 0;
}

static int attach(struct emu_device *dev, struct pci_dev *pci)
{
	int error = pcim_enable_device(pci) ?:
		    dma_set_mask_and_coherent(&pci->dev, DMA_BIT_MASK(64));

	if (error)
		return error;
	dma_set_max_seg_size(&pci->dev, SZ_2G);
	pci_set_master(pci);

	dev->dma = &pci->dev;
	dev->registers = pcim_iomap(pci, IVSHMEM_REGISTERS_BAR, 0);
	dev->bar = devm_memremap(&pci->dev, pci_resource_start(pci, IVSHMEM_MEMORY_BAR),
				 sizeof(*dev->bar), MEMREMAP_WB);
	if (!dev->registers || IS_ERR(dev->bar))
		return -ENOMEM;
	dev->events_seen = dev->bar->events_raised;

	error = pci_alloc_irq_vectors(pci, 1, 1, PCI_IRQ_MSIX);
	if (error < 0)
		return error;
	return describe_iommu(pci, &dev->bar->iommu) ?:
	       devm_request_irq(&pci->dev, pci_irq_vector(pci, 0), emu_interrupt, 0,
				KBUILD_MODNAME, dev);
}

static void free_device(void *dev)
{
	ib_dealloc_device(dev);
}

static int emu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct emu_device *dev = ib_alloc_device(emu_device, ib);

	if (!dev || devm_add_action_or_reset(&pci->dev, free_device, &dev->ib))
		return -ENOMEM;
	mutex_init(&dev->command_lock);
	init_completion(&dev->command_done);
	ida_init(&dev->qp_slots);
	ida_init(&dev->cq_numbers);
	ida_init(&dev->mr_numbers);
	pci_set_drvdata(pci, &dev->ib);
	return attach(dev, pci) ?: emu_register(dev);
}

static void emu_remove(struct pci_dev *pci)
{
	ib_unregister_device(pci_get_drvdata(pci));
}

static const struct pci_device_id emu_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, IVSHMEM_DEVICE_ID) },
	{}
};

static struct pci_driver emu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = emu_ids,
	.probe = emu_probe,
	.remove = emu_remove,
};
module_pci_driver(emu_driver);

MODULE_DESCRIPTION("Verbs for an RDMA adapter that is emulated outside the guest");
MODULE_LICENSE("GPL");
