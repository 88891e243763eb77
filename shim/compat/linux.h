/* SPDX-License-Identifier: GPL-2.0-only */
/* How sysctls, /proc and the allocator differ between kernels. probes.c defines KERNEL_HAS_*. */
#ifndef RPCRDMA_SHIM_COMPAT_LINUX_H
#define RPCRDMA_SHIM_COMPAT_LINUX_H

#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/sysctl.h>

#include <rpcrdma/probed.h>

/* The table ends with an empty entry, which older kernels look for and newer ones refuse. */
#if KERNEL_HAS_SIZED_SYSCTL_TABLES
#define compat_register_sysctl(path, table) register_sysctl_sz(path, table, ARRAY_SIZE(table) - 1)
#else
#define compat_register_sysctl(path, table) register_sysctl(path, table)
#endif

#if KERNEL_HAS_CONST_SYSCTL_HANDLERS
#define COMPAT_SYSCTL_ENTRY const struct ctl_table
#else
#define COMPAT_SYSCTL_ENTRY struct ctl_table
#endif

#if KERNEL_HAS_INLINE_PROC_DATA
#define compat_proc_data(inode) pde_data(inode)
#else
#define compat_proc_data(inode) PDE_DATA(inode)
#endif

/* Before 5.17, kvmalloc() falls back on vmalloc() only with all of GFP_KERNEL. */
static inline void *compat_kvmalloc_noio(size_t size, gfp_t modifiers)
{
	const unsigned int saved = memalloc_noio_save();
	void *memory = kvmalloc(size, GFP_KERNEL | modifiers);

	memalloc_noio_restore(saved);
	return memory;
}

#endif /* RPCRDMA_SHIM_COMPAT_LINUX_H */
