// SPDX-License-Identifier: GPL-2.0-only
// What the kernel tells a connection.
#include <rpcrdma/core/connection.hpp>

namespace rpcrdma {

Connection::Connection(Role &role) : role_(role)
{
	setup_.bind<&Connection::set_up>(*this, SHIM_WQ_CONTROL, "rpcrdma_setup");
	poll_.bind<&Connection::poll>(*this, SHIM_WQ_COMPLETION, "rpcrdma_poll");
	late_poll_.bind<&Connection::poll_soon>(*this, SHIM_WQ_COMPLETION, "rpcrdma_late_poll");
	tick_.bind<&Connection::tick>(*this, SHIM_WQ_COMPLETION, "rpcrdma_tick");
	teardown_.bind<&Connection::tear_down>(*this, SHIM_WQ_TEARDOWN, "rpcrdma_teardown");
	id_release_.bind<&Connection::release_id>(*this, SHIM_WQ_CONTROL, "rpcrdma_id_release");
}

void Connection::on_cm_event(const CmEvent &event)
{
	switch (event.type) {
	case SHIM_CM_ADDRESS_RESOLVED:
		return lifecycle_.advance(ConnectionEvent::address_resolved);
	case SHIM_CM_ROUTE_RESOLVED:
		return lifecycle_.advance(ConnectionEvent::route_resolved);
	case SHIM_CM_ESTABLISHED:
		if (lifecycle_.state() == ConnectionState::connecting)
			note_peer(event.parameters);
		return lifecycle_.advance(ConnectionEvent::handshake_done);
	case SHIM_CM_ADDRESS_ERROR:
		return fail({Cause::address_unresolved, event.status});
	case SHIM_CM_ROUTE_ERROR:
		return fail({Cause::route_unresolved, event.status});
	case SHIM_CM_CONNECT_ERROR:
		return fail({Cause::handshake_failed, event.status});
	case SHIM_CM_UNREACHABLE:
		return fail({Cause::unreachable, event.status});
	case SHIM_CM_REJECTED:
		return fail({Cause::rejected, event.status});
	case SHIM_CM_DISCONNECTED:
		return fail({Cause::peer_disconnected});
	case SHIM_CM_DEVICE_REMOVAL:
		return fail({Cause::device_removed});
	case SHIM_CM_ADDRESS_CHANGE:
		return fail({Cause::address_changed});
	default:
		return;
	}
}

void Connection::on_queue_event(u32 type)
{
	switch (type) {
	case SHIM_QUEUE_FIRST_PACKET:
		return id_.notify_first_packet();
	case SHIM_QUEUE_CQ_ERROR:
		completions_lost_.exchange(1);
		[[fallthrough]];
	case SHIM_QUEUE_FATAL:
	case SHIM_QUEUE_REQUEST_ERROR:
	case SHIM_QUEUE_ACCESS_ERROR:
	case SHIM_QUEUE_MIGRATION_ERROR:
	case SHIM_QUEUE_DEVICE_FATAL:
		return fail({Cause::queue_failed, int(type)});
	default:
		return;
	}
}

} // namespace rpcrdma

using rpcrdma::Connection;

void rpcrdma_connection_event(void *connection, const shim_cm_event *event)
{
	static_cast<Connection *>(connection)->on_cm_event(*event);
}

void rpcrdma_queue_event(void *connection, u32 type)
{
	static_cast<Connection *>(connection)->on_queue_event(type);
}

void rpcrdma_completion_event(void *connection)
{
	static_cast<Connection *>(connection)->poll_soon();
}

// The compiler refers to this from the tables of abstract classes.
extern "C" void __cxa_pure_virtual(); // NOLINT(bugprone-reserved-identifier)

void __cxa_pure_virtual()
{
	rpcrdma::check(false);
}
