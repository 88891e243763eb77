// SPDX-License-Identifier: GPL-2.0-only
/* The module's real shims. Kbuild does not let two modules share a C object. */
#include "../shim/linux/log.c"	/* first, since it defines pr_fmt */
#include "../shim/rdma/cm.c"
#include "../shim/linux/memory.c"
#include "../shim/linux/sync.c"
#include "../shim/rdma/verbs.c"
