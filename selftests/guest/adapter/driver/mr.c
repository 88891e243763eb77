// SPDX-License-Identifier: GPL-2.0-only
/* Regions for fast registration: lists of pages, or of any extents if they may have gaps. */
#include "driver.h"

static size_t table_bytes(const struct emu_mr *mr)
{
	return mr->capacity * sizeof(*mr->table);
}

static void free_region(struct emu_device *dev, struct emu_mr *mr)
{
	if (mr->table)
		dma_free_coherent(dev->dma, table_bytes(mr), mr->table, mr->table_address);
	kfree(mr);
}

static struct ib_mr *emu_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 capacity)
{
	bool with_gaps = type == IB_MR_TYPE_SG_GAPS &&
			 pd->device->attrs.kernel_cap_flags & IBK_SG_GAPS_REG;
	struct emu_command command = { .opcode = EMU_CREATE_MR };
	struct emu_device *dev = to_emu_device(pd->device);
	int number = -ENOMEM;
	struct emu_mr *mr;

	if ((type != IB_MR_TYPE_MEM_REG && !with_gaps) || !capacity ||
	    capacity > EMU_MAX_REGION_ENTRIES)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->capacity = capacity;
	mr->table = dma_alloc_coherent(dev->dma, table_bytes(mr), &mr->table_address, GFP_KERNEL);
	if (mr->table)
		number = ida_alloc_range(&dev->mr_numbers, 1, EMU_MAX_MR - 1, GFP_KERNEL);
	if (number < 0) {
		free_region(dev, mr);
		return ERR_PTR(number);
	}
	mr->ib.lkey = number << EMU_KEY_SHIFT;
	mr->ib.rkey = mr->ib.lkey;

	command.number = number;
	command.mr.table = mr->table_address;
	command.mr.pd = to_emu_pd(pd)->number;
	command.mr.capacity = capacity;
	command.mr.with_gaps = with_gaps;
	emu_execute(dev, &command);
	return &mr->ib;
}

static int emu_dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct emu_device *dev = to_emu_device(ib->device);
	u32 number = ib->lkey >> EMU_KEY_SHIFT;

	emu_destroy(dev, EMU_DESTROY_MR, number);
	ida_free(&dev->mr_numbers, number);
	free_region(dev, to_emu_mr(ib));
	return 0;
}

static int add_page(struct ib_mr *ib, u64 address)
{
	struct emu_mr *mr = to_emu_mr(ib);

	if (mr->entries == mr->capacity)
		return -ENOMEM;
	mr->table[mr->entries++] = (struct emu_sge) { address, EMU_PAGE_SIZE };
	return 0;
}

static int add_extents(struct emu_mr *mr, struct scatterlist *sg, u32 count, unsigned int *offset)
{
	u32 skipped = offset ? *offset : 0;

	mr->ib.iova = sg_dma_address(sg) + skipped;
	mr->ib.length = 0;
	for (; mr->entries < min(count, mr->capacity); sg = sg_next(sg), skipped = 0) {
		struct emu_sge extent = { sg_dma_address(sg) + skipped, sg_dma_len(sg) - skipped };

		mr->table[mr->entries++] = extent;
		mr->ib.length += extent.length;
	}
	if (offset)
		*offset = 0;
	return mr->entries;
}

static int emu_map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	struct emu_mr *mr = to_emu_mr(ib);

	if (WARN_ONCE(ib->page_size != EMU_PAGE_SIZE, "pages of %u bytes", ib->page_size))
		return -EINVAL;
	mr->entries = 0;
	if (ib->type == IB_MR_TYPE_SG_GAPS)
		return add_extents(mr, sg, count, offset);
	return ib_sg_to_pages(ib, sg, count, offset, add_page);
}

/* The core gives a device to kernel users only if it has these two methods. */
static struct ib_mr *emu_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *emu_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address,
				     int access, COMPAT_REG_USER_MR_REST)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops emu_mr_ops = {
	.alloc_mr = emu_alloc_mr,
	.dereg_mr = emu_dereg_mr,
	.map_mr_sg = emu_map_mr_sg,
	.get_dma_mr = emu_get_dma_mr,
	.reg_user_mr = emu_reg_user_mr,
};
