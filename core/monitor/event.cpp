// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/monitor/event.hpp>

namespace rpcrdma {
namespace {

constexpr const char *side_names[] = {"client", "server", "listener"};

// In the order of Event::Kind.
constexpr struct {
	const char *name;
	const char *words;
} kinds[] = {
	{"connected", "connected again"},
	{"connect_failed", "cannot connect"},
	{"disconnected", "connection lost"},
	{"rpc_failed", "an RPC failed"},
	{"listening", "listening again"},
	{"listen_failed", "not listening"},
	{"listener_closed", "closed"},
	{"moved", "moved here"},
	{"move_withheld", "waits instead of moving"},
	{"path_down", "the path is down"},
	{"path_up", "the path answers again"},
};

void print_requests(Line &line, Span<const PostedRequest> requests, bool with_keys)
{
	const PostedRequest &failed = requests[0];
	const char *separator = " before=";

	line.field("failed_op", failed.operation()).field("failed_xid", Hex{u32(failed.xid)});
	line.field("failed_length", failed.length);
	if (with_keys)
		line.field("failed_key", Hex{failed.key});

	for (const PostedRequest &request : requests.after(1)) {
		line << std::exchange(separator, ",") << request.operation() << "/"
		     << Hex{u32(request.xid)} << "/" << request.length;
		if (with_keys)
			line << "/" << Hex{request.key};
	}
}

void print_details(Line &line, const Event &event)
{
	const Failure failure = event.failure;

	if (event.xid)
		line << " (XID " << Hex{u32(*event.xid)} << ")";
	else if (failure.cause == Cause::completion_failed)
		line << " (status " << failure.code << ", " << shim_wc_status_text(failure.code);
	else if (failure.code != 0)
		line << " (code " << failure.code << ")";

	if (failure.cause != Cause::completion_failed)
		return;
	for (const PostedRequest &failed :
	     Span<const PostedRequest>(event.evidence.requests).first(1))
		line << ", in " << failed.operation() << " of " << failed.length << " bytes, XID "
		     << Hex{u32(failed.xid)};
	line << ")";
}

} // namespace

const char *name_of(Side side)
{
	return side_names[u32(side)];
}

// An admin may give a device any name.
void Identity::locate(const rdma_cm_id *cm_id)
{
	const char *name = shim_cm_device_name(cm_id);
	u32 length = 0;

	for (; name && name[length] != '\0' && length + 1 < sizeof(device); length++)
		device[length] = name[length] > ' ' && name[length] < 0x7f ? name[length] : '?';
	device[length] = '\0';
	local = shim_cm_local_address(cm_id);
	if (side == Side::server)
		peer = shim_cm_peer_address(cm_id);
}

bool Identity::has_same_peer(const Identity &other) const
{
	if (side != other.side)
		return false;
	if (side == Side::listener)
		return same_host(local, other.local);
	return same_host(peer, other.peer) &&
	       (side == Side::server || port_of(peer) == port_of(other.peer));
}

void Identity::print(Line &line) const
{
	line.field("id", id).field("role", name_of(side));
	line.field("local", local).field("peer", peer);
	line.field("device", device[0] != '\0' ? device : "none");
}

bool Event::repeats(const Event &past) const
{
	const bool is_alike = kind == past.kind || !(is_about_paths() || past.is_about_paths());

	return is_alike && past.noteworthy && failure.cause != Cause::none &&
	       failure.cause == past.failure.cause && who.has_same_peer(past.who) &&
	       &explain(failure) == &explain(past.failure);
}

void Event::print_fields(Line &line, bool with_keys) const
{
	line.field("seq", sequence).field("time", Seconds{wall_clock_ms});
	line.field("event", kinds[u32(kind)].name);
	who.print(line);
	if (failure.cause != Cause::none)
		line.field("cause", explain(failure).name).field("code", failure.code);
	line.field("expected", u32(!is_failure())).field("failures", failures_so_far);
	if (xid)
		line.field("xid", Hex{u32(*xid)});
	if (outage) {
		line.field("outage_ms", time.since(outage->start).ms);
		line.field("failed_attempts", outage->failed_attempts);
	}
	if (kind == Kind::moved)
		line.field("from_local", Host{from_local}).field("from_peer", from_peer);
	if (kind == Kind::disconnected)
		line.field("flushed", evidence.flushed);
	if (!evidence.requests.empty()) {
		line.field("failed_status", evidence.status);
		line.field("vendor_error", evidence.vendor_error);
		print_requests(line, evidence.requests, with_keys);
	}
}

void Event::print_sentence(Line &line) const
{
	if (who.side == Side::listener)
		line << "listener " << who.local;
	else
		line << (who.side == Side::client ? "server " : "client ") << who.peer;
	if (is_about_paths() && is_set(who.local))
		line << " from " << Host{who.local};
	if (who.device[0] != '\0')
		line << " on " << who.device;
	line << ": " << kinds[u32(kind)].words;

	if (kind == Kind::moved)
		line << " from the path " << Host{from_local} << " to " << Host{from_peer};
	if (outage)
		line << " after " << Seconds{time.since(outage->start).ms} << " s";
	if (outage && outage->failed_attempts != 0)
		line << " (failed attempts: " << outage->failed_attempts << ")";
	if (failure.cause != Cause::none) {
		line << ": " << explain(failure).text;
		print_details(line, *this);
	}
}

} // namespace rpcrdma
