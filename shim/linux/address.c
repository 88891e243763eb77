// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sunrpc/addr.h>
#include <rpcrdma/shim/paths.h>
#include <rpcrdma/shim/report.h>

bool shim_address_text(const struct shim_address *address, char *text)
{
	snprintf(text, SHIM_ADDRESS_TEXT_SIZE, "%pISpc", address);
	return ((const struct sockaddr *)address)->sa_family != AF_UNSPEC;
}

void shim_address_host_text(const struct shim_address *address, char *text)
{
	text[rpc_ntop((const struct sockaddr *)address, text, SHIM_ADDRESS_TEXT_SIZE)] = '\0';
}

bool shim_address_same_host(const struct shim_address *a, const struct shim_address *b)
{
	return rpc_cmp_addr((const struct sockaddr *)a, (const struct sockaddr *)b);
}

u16 shim_address_port(const struct shim_address *address)
{
	return rpc_get_port((const struct sockaddr *)address);
}

void shim_address_set_port(struct shim_address *address, u16 port)
{
	rpc_set_port((struct sockaddr *)address, port);
}

struct shim_address_traits shim_address_parse(struct net *net, const char *text, u32 length,
					      struct shim_address *address)
{
	const struct sockaddr_in6 *six = (struct sockaddr_in6 *)address;
	const struct sockaddr_in *four = (struct sockaddr_in *)address;

	if (!rpc_pton(net, text, length, (struct sockaddr *)address, sizeof(*address)))
		return (struct shim_address_traits) {};
	if (four->sin_family == AF_INET)
		return (struct shim_address_traits) {
			.ip_version = 4,
			.unspecified = ipv4_is_zeronet(four->sin_addr.s_addr),
			.multicast = ipv4_is_multicast(four->sin_addr.s_addr) ||
				     ipv4_is_lbcast(four->sin_addr.s_addr),
		};
	return (struct shim_address_traits) {
		.ip_version = 6,
		.unspecified = ipv6_addr_any(&six->sin6_addr),
		.multicast = ipv6_addr_is_multicast(&six->sin6_addr),
		.lacks_scope = ipv6_addr_type(&six->sin6_addr) & IPV6_ADDR_LINKLOCAL &&
			       !six->sin6_scope_id,
	};
}
