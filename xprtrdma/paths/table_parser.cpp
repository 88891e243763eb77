// SPDX-License-Identifier: GPL-2.0-only
// The kernel trusts nothing that nfsrdma has checked.
#include <rpcrdma/base/text.hpp>

#include "table.hpp"

namespace rpcrdma::client {
namespace {

template <class T = Done>
using Parsed = Result<T, TableError>;

struct Section {
	Address server{};
	BoundedVector<Path, max_paths> paths;
	std::optional<Duration> hold;
};

TableError mistake(const char *text, Errno error = Errno::invalid)
{
	return {.error = error, .text = text};
}

// Returns its IP version.
Parsed<u8> parse_address(net *network, Text text, Address &address)
{
	const shim_address_traits traits =
		shim_address_parse(network, text.data(), text.size(), &address);

	if (traits.ip_version == 0)
		return mistake("an address is malformed, or names an unknown interface");
	if (traits.unspecified || traits.multicast)
		return mistake("an address is not that of one host");
	if (traits.lacks_scope)
		return mistake("a link-local address names no interface");
	return traits.ip_version;
}

Parsed<> add_path(net *network, Text pair, Section &section)
{
	const Text local = pair.take_until(',');
	Path path;
	const u8 version = TRY(parse_address(network, pair, path.remote));

	if (!local.is("any") && TRY(parse_address(network, local, path.local)) != version)
		return mistake("a path joins an IPv4 and an IPv6 address");
	for (const Path &earlier : section.paths) {
		if (earlier == path)
			return mistake("a path comes twice");
	}
	if (!section.paths.push(path))
		return mistake("a server has too many paths", Errno::too_many);
	return Done{};
}

Parsed<> add_field(net *network, Text value, Section &section)
{
	const Text key = value.take_until('=');

	if (key.is("path"))
		return add_path(network, value, section);
	if (key.is("server") && !is_set(section.server)) {
		TRY(parse_address(network, value, section.server));
		return Done{};
	}
	if (!key.is("hold") || section.hold)
		return mistake("a key is unknown, or comes twice");

	const std::optional<u32> hold = value.number(max_hold_seconds);
	if (!hold)
		return mistake("the hold is not a number of seconds within the limit");
	section.hold = seconds(*hold);
	return Done{};
}

Parsed<> add_server(net *network, Text line, ServerList &servers)
{
	// It is too large for the stack.
	const Result<Owned<Section>> blank = make<Section>();

	if (!blank)
		return mistake("out of memory", blank.error());

	Section &section = **blank;
	while (!line.empty())
		TRY(add_field(network, line.take_until(' '), section));
	if (!is_set(section.server) || section.paths.empty())
		return mistake("a line needs a server and a path");
	if (servers.find(section.server))
		return mistake("a server comes twice");
	if (servers.count() == max_servers)
		return mistake("there are too many servers", Errno::too_many);

	Result<Owned<ServerPaths>> made =
		make<ServerPaths>(section.server, section.paths, section.hold);
	if (!made)
		return mistake("out of memory", made.error());
	servers.push_back(*(*made).leak());
	return Done{};
}

} // namespace

// The last line shows that the table has come in one piece.
Result<Done, TableError> parse_table(net *network, Span<const char> text, ServerList &servers)
{
	Text rest = text;

	for (u32 number = 1;; number++) {
		if (rest.empty())
			return TableError{number, Errno::invalid, "the last line must be 'end'"};

		const Text line = rest.take_until('\n');
		if (line.is("end") && rest.empty())
			return Done{};
		if (const Parsed<> added = add_server(network, line, servers); !added)
			return TableError{number, added.error().error, added.error().text};
	}
}

} // namespace rpcrdma::client
