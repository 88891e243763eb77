// SPDX-License-Identifier: GPL-2.0-only
/* The module's real shims. Kbuild does not let two modules share a C object. */
#include "../shim/log.c"	/* first, since it defines pr_fmt */
#include "../shim/cm.c"
#include "../shim/memory.c"
#include "../shim/sync.c"
#include "../shim/verbs.c"
