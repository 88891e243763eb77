// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bug.h>
#include <linux/printk.h>
#include <linux/ratelimit.h>
#include <linux/sunrpc/addr.h>
#include <rpcrdma/shim/report.h>

bool shim_log(const char *line)
{
	static DEFINE_RATELIMIT_STATE(storm, 5 * HZ, 100);

	if (!__ratelimit(&storm))
		return false;
	pr_notice("%s\n", line);
	return true;
}

void shim_report_bug(const char *file, u32 line)
{
	WARN_ONCE(1, pr_fmt("broken invariant at %s:%u\n"), file, line);
}

bool shim_address_text(const struct shim_address *address, char *text)
{
	snprintf(text, SHIM_ADDRESS_TEXT_SIZE, "%pISpc", address);
	return ((const struct sockaddr *)address)->sa_family != AF_UNSPEC;
}

bool shim_address_same_host(const struct shim_address *a, const struct shim_address *b)
{
	return rpc_cmp_addr((const struct sockaddr *)a, (const struct sockaddr *)b);
}

u16 shim_address_port(const struct shim_address *address)
{
	return rpc_get_port((const struct sockaddr *)address);
}
