// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bug.h>
#include <linux/printk.h>
#include <linux/ratelimit.h>

#include <rpcrdma/shim/report.h>

void shim_log_peer(const struct shim_address *peer, const char *event, const char *cause,
		   const char *detail, int code)
{
	if (detail)
		pr_notice_ratelimited("%pISpc: %s: %s (%s)\n", peer, event, cause, detail);
	else
		pr_notice_ratelimited("%pISpc: %s: %s (code %d)\n", peer, event, cause, code);
}

void shim_report_bug(const char *file, u32 line)
{
	WARN_ONCE(1, pr_fmt("broken invariant at %s:%u\n"), file, line);
}
