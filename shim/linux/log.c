// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bug.h>
#include <linux/printk.h>
#include <linux/ratelimit.h>
#include <rpcrdma/shim/report.h>

#define STORM_PERIOD (5 * HZ)
#define STORM_LINES 100

bool shim_log(const char *line)
{
	static DEFINE_RATELIMIT_STATE(storm, STORM_PERIOD, STORM_LINES);

	if (!__ratelimit(&storm))
		return false;
	pr_notice("%s\n", line);
	return true;
}

void shim_report_bug(const char *file, u32 line)
{
	WARN_ONCE(1, pr_fmt("broken invariant at %s:%u\n"), file, line);
}
