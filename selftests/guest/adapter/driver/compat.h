/* SPDX-License-Identifier: GPL-2.0-only */
/* How the verbs of the rig's kernels differ. Each macro is the end of a method's parameters. */
#ifndef RPCRDMA_ADAPTER_COMPAT_H
#define RPCRDMA_ADAPTER_COMPAT_H

#if KERNEL_HAS_CQ_BUNDLE
#define COMPAT_CREATE_CQ_REST struct uverbs_attr_bundle *bundle
#else
#define COMPAT_CREATE_CQ_REST struct ib_udata *udata
#endif

#if KERNEL_HAS_DMA_HANDLES
#define COMPAT_REG_USER_MR_REST struct ib_dmah *handle, struct ib_udata *udata
#else
#define COMPAT_REG_USER_MR_REST struct ib_udata *udata
#endif

#endif /* RPCRDMA_ADAPTER_COMPAT_H */
