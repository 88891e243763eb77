// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sunrpc/addr.h>
#include <rpcrdma/shim/report.h>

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
