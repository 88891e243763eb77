// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/handshake.hpp>

namespace rpcrdma {

// The connection manager reports its own timeouts; ours is the backstop.
constexpr Duration resolve_backstop = seconds(10);
// It resends an acceptance for 70 s. A host that makes hundreds of connections at once can need
// much of that to confirm them, and giving up sooner would only make it start again.
constexpr Duration accept_backstop = seconds(75);

// A vanished peer is given up after 7 tries of 4.096 us << 17, about 4 s. That is RoCE's default,
// and InfiniBand's would be the subnet's. With 7 retries a peer without Receives would hold us
// up for ever.
constexpr u8 retries = 6;
constexpr u8 ack_timeout_exponent = 17;
// How long a peer that finds no Receive waits before each retry: 81.92 ms, where the default is
// 655. With any less, a busy host could not post more Receives before the retries run out.
constexpr u8 not_ready_timer_code = 26;
constexpr u32 max_reads_in_flight = 255;

SetupResult<> Handshake::resolve_address()
{
	TRY(blame(Cause::no_resources,
		  id_.create(destination_.network, &connection_, traffic_class_.value_or(0))));
	TRY(blame(Cause::address_unresolved,
		  id_.resolve_address(destination_.local, destination_.server,
				      destination_.resolve_timeout)));
	lifecycle_.set_deadline(ConnectionState::resolving_address, resolve_backstop,
				Cause::address_unresolved);
	return Done{};
}

SetupResult<> Handshake::resolve_route()
{
	record_.locate(id_);
	TRY(blame(Cause::route_unresolved, id_.resolve_route(destination_.resolve_timeout)));
	lifecycle_.set_deadline(ConnectionState::resolving_route, resolve_backstop,
				Cause::route_unresolved);
	return Done{};
}

void Handshake::adopt(rdma_cm_id *id, const CmParameters &request)
{
	is_server_ = true;
	id_.adopt(id, &connection_);
	record_.locate(id_);
	note_peer(request);
}

SetupResult<> Handshake::examine_request()
{
	if (peer_read_limit_ == 0)
		return Failure{Cause::peer_refuses_reads};
	offer_ = offer_.in_answer_to(peer_offer_);
	return Done{};
}

SetupResult<> Handshake::send_offer(const DeviceLimits &device)
{
	// Only a server makes RDMA Reads.
	const u32 incoming_reads = is_server_ ? 0 : device.max_incoming_reads;
	const u32 outgoing_reads =
		is_server_ ? min(peer_read_limit_, device.max_outgoing_reads) : 0;
	u8 offer[PrivateData::wire_size];
	const CmParameters ours = {
		.private_data = offer,
		.private_data_length = sizeof(offer),
		.incoming_reads = u8(min(incoming_reads, max_reads_in_flight)),
		.outgoing_reads = u8(min(outgoing_reads, max_reads_in_flight)),
		.retries = retries,
		.not_ready_retries = retries,
		.not_ready_timer_code = not_ready_timer_code,
		.ack_timeout_exponent = ack_timeout_exponent,
	};

	offer_.remote_invalidation = device.fast_registration;
	offer_.encode(offer);
	// On iWARP a connection has the traffic class of its listener.
	if (is_server_ && device.iwarp)
		traffic_class_.reset();

	const Result<> started =
		is_server_ ? id_.accept(ours, traffic_class_.value_or(0)) : id_.connect(ours);

	// siw learns of a refusal at once, where other devices send an event.
	if (!started && started.error() == Errno::refused)
		return blame(Cause::rejected, started);
	TRY(blame(Cause::handshake_failed, started));
	if (is_server_)
		lifecycle_.set_deadline(ConnectionState::accepting, accept_backstop,
					Cause::handshake_timeout);
	else
		lifecycle_.set_deadline(ConnectionState::connecting, destination_.handshake_timeout,
					Cause::handshake_timeout);
	return Done{};
}

void Handshake::on_cm_event(const CmEvent &event)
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
		return lifecycle_.fail({Cause::address_unresolved, event.status});
	case SHIM_CM_ROUTE_ERROR:
		return lifecycle_.fail({Cause::route_unresolved, event.status});
	case SHIM_CM_CONNECT_ERROR:
		return lifecycle_.fail({Cause::handshake_failed, event.status});
	case SHIM_CM_UNREACHABLE:
		// cma_netevent_callback() sends it for a connection that is up.
		if (lifecycle_.state() == ConnectionState::established)
			return lifecycle_.fail({Cause::neighbour_changed});
		return lifecycle_.fail({Cause::unreachable, event.status});
	case SHIM_CM_REJECTED:
		return lifecycle_.fail({Cause::rejected, event.status});
	case SHIM_CM_DISCONNECTED:
		return lifecycle_.fail({Cause::peer_disconnected});
	case SHIM_CM_DEVICE_REMOVAL:
		return lifecycle_.fail({Cause::device_removed});
	case SHIM_CM_ADDRESS_CHANGE:
		return lifecycle_.fail({Cause::address_changed});
	default:
		return;
	}
}

void Handshake::note_peer(const CmParameters &parameters)
{
	const u32 length = parameters.private_data ? parameters.private_data_length : 0;

	peer_offer_ = PrivateData::decode({parameters.private_data, length});
	peer_read_limit_ = parameters.outgoing_reads;
}

void Handshake::print_settings(Line &line) const
{
	line.field("set_inline_send", configured_.send_size);
	line.field("set_inline_receive", configured_.receive_size);
	if (traffic_class_)
		line.field("set_traffic_class", u32(*traffic_class_));
}

void Handshake::report_silence(Lifecycle::Phase phase)
{
	if (phase.state == ConnectionState::connecting && is_patient() &&
	    now().since(phase.since) >= usual_handshake_timeout &&
	    !std::exchange(silence_reported_, true))
		record_.on_down(false, {Cause::handshake_timeout, int(Errno::timed_out)}, false);
}

} // namespace rpcrdma
