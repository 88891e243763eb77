// SPDX-License-Identifier: GPL-2.0-only
// From idle to established, in one step for each state. A step asks the connection manager for
// something and sets a deadline; the answer brings the next state.
#include <rpcrdma/core/connection.hpp>
#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma {
namespace {

constexpr Duration resolve_timeout = seconds(5);
// The connection manager reports its own timeouts; ours is the backstop.
constexpr Duration resolve_backstop = {2 * resolve_timeout.ms};
constexpr Duration setup_tick_interval = milliseconds(500);

// A vanished peer is given up after 7 tries of 4.096 us << 17, about 4 s. That is RoCE's default,
// and InfiniBand's would be the subnet's. With 7 retries a peer without Receives would hold us
// up for ever.
constexpr u8 retries = 6;
constexpr u8 ack_timeout_exponent = 17;
// How long a peer that finds no Receive waits before each retry: 81.92 ms, where the default is
// 655. With any less, a busy host could not post more Receives before the retries run out.
constexpr u8 not_ready_timer_code = 26;
constexpr u32 max_reads_in_flight = 255;
constexpr u32 max_regions = 4096;
// Whatever the sysctls allow, one connection's Receive buffers take at most this part of RAM.
constexpr u32 receives_share_of_ram = 128;

constinit Atomic connections_made;

u32 next_completion_vector(const DeviceLimits &device)
{
	return connections_made.add(1) %
	       max(min(device.completion_vectors, shim_online_cpus()), 1U);
}

} // namespace

void Connection::connect(net *network, const Address &peer, const Terms &terms, bool carries_swap)
{
	network_ = network;
	peer_ = peer;
	terms_ = terms;
	carries_swap_ = carries_swap;
	lifecycle_.begin(ConnectionEvent::connect);
}

void Connection::accept(rdma_cm_id *id, const CmParameters &request, const Terms &terms)
{
	id_.adopt(id, this);
	record_.locate(id_);
	terms_ = terms;
	note_peer(request);
	lifecycle_.begin(ConnectionEvent::accept);
}

void Connection::note_peer(const CmParameters &parameters)
{
	const u32 length = parameters.private_data ? parameters.private_data_length : 0;

	peer_offer_ = PrivateData::decode({parameters.private_data, length});
	peer_read_limit_ = parameters.outgoing_reads;
}

void Connection::set_up()
{
	const std::optional<ConnectionState> state = lifecycle_.enter_step();
	const NoFsScope no_fs;
	std::optional<ReservesScope> reserves;

	if (!state)
		return;
	if (carries_swap_)
		reserves.emplace();
	if (const Attempt<> attempt = take_step(*state); !attempt)
		fail(attempt.error());
	tick_.queue(setup_tick_interval);
	lifecycle_.leave_step();
}

Attempt<> Connection::take_step(ConnectionState state)
{
	switch (state) {
	case ConnectionState::resolving_address:
		return resolve_address();
	case ConnectionState::resolving_route:
		return resolve_route();
	case ConnectionState::connecting:
		return request();
	case ConnectionState::accepting:
		return answer();
	default:
		return check(state == ConnectionState::established)
			       ? start()
			       : Failure{Cause::broken_invariant};
	}
}

Attempt<> Connection::resolve_address()
{
	silence_reported_ = false;
	TRY(blame(Cause::no_resources, id_.create(network_, this, traffic_class())));
	TRY(blame(Cause::address_unresolved, id_.resolve_address(peer_, resolve_timeout)));
	lifecycle_.set_deadline(ConnectionState::resolving_address, resolve_backstop,
				Cause::address_unresolved);
	return Done{};
}

Attempt<> Connection::resolve_route()
{
	record_.locate(id_);
	TRY(blame(Cause::route_unresolved, id_.resolve_route(resolve_timeout)));
	lifecycle_.set_deadline(ConnectionState::resolving_route, resolve_backstop,
				Cause::route_unresolved);
	return Done{};
}

Attempt<> Connection::request()
{
	TRY(create_queues());
	return handshake(ConnectionState::connecting, device_.limits().max_incoming_reads, 0);
}

Attempt<> Connection::answer()
{
	if (peer_read_limit_ == 0)
		return Failure{Cause::peer_refuses_reads};
	terms_.offer = terms_.offer.in_answer_to(peer_offer_);
	TRY(create_queues());
	return handshake(ConnectionState::accepting, 0,
			 min(peer_read_limit_, device_.limits().max_outgoing_reads));
}

// The tick, until the gate opens. An admin hears of a silent server long before we give it up.
void Connection::watch_setup()
{
	const Duration left = lifecycle_.enforce_deadline().value_or(setup_tick_interval);
	const Lifecycle::Phase phase = lifecycle_.phase();

	if (phase.state == ConnectionState::closing)
		return;
	if (phase.state == ConnectionState::connecting && is_patient() &&
	    now().since(phase.since) >= ConnectPacing::usual_handshake &&
	    !std::exchange(silence_reported_, true))
		record_.on_down(false, {Cause::handshake_timeout, int(Errno::timed_out)}, false);
	role_.on_setup_tick();
	tick_.queue(min(left, setup_tick_interval));
}

Attempt<> Connection::create_queues()
{
	TRY(blame(Cause::no_resources, device_.open(id_)));
	const DeviceLimits &limits = device_.limits();
	const u64 affordable = shim_ram_bytes() / receives_share_of_ram / terms_.offer.receive_size;

	terms_.queues.wanted_receives = u32(min<u64>(terms_.queues.wanted_receives, affordable));
	queues_ = TRY(blame(Cause::unsuitable_device, plan_queues(limits, terms_.queues)));
	TRY(blame(Cause::no_resources, completions_.create(device_, queues_.completions(),
							   next_completion_vector(limits), this)));
	for (;;) {
		const Result<> created = pair_.create(
			id_, device_, completions_,
			{queues_.send_depth + 1, queues_.write_sges, queues_.receive_depth + 1});
		if (created)
			break;

		const Result<QueuePlan> smaller = shrink_queues(queues_, terms_.queues);
		if (!smaller)
			return blame(Cause::no_resources, created);
		queues_ = *smaller;
	}

	terms_.offer.remote_invalidation = limits.fast_registration;
	sends_.open(queues_.send_depth);
	receives_.open({terms_.receive_kind, terms_.offer.receive_size,
			min(terms_.receive_overdraft, queues_.receive_depth)},
		       queues_.receive_depth);
	return role_.prepare();
}

// Each region takes a firmware command, so they are made only after the handshake. Otherwise the
// attempts of a host with many mounts could keep each other from ever finishing in time.
Attempt<RegionPlan> Connection::reserve_regions(u32 longest_run_pages, u32 extra_per_run, u32 runs)
{
	region_plan_ = TRY(
		blame(Cause::unsuitable_device, plan_regions(device_.limits(), longest_run_pages)));
	region_plan_.regions_needed += extra_per_run;
	reserved_regions_ = runs * region_plan_.regions_needed;
	return region_plan_;
}

Attempt<> Connection::handshake(ConnectionState state, u32 incoming_reads, u32 outgoing_reads)
{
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

	terms_.offer.encode(offer);
	// On iWARP a connection has the traffic class of its listener.
	const u8 own_class = device_.limits().iwarp ? 0 : traffic_class();
	const Result<> started = state == ConnectionState::connecting ? id_.connect(ours)
								      : id_.accept(ours, own_class);

	// siw learns of a refusal at once, where other devices send an event.
	if (!started && started.error() == Errno::refused)
		return blame(Cause::rejected, started);
	TRY(blame(Cause::handshake_failed, started));
	lifecycle_.set_deadline(state, terms_.handshake_timeout, Cause::handshake_timeout);
	return Done{};
}

// Messages that came early have waited in the completion queue, which the first poll arms.
Attempt<> Connection::start()
{
	// One for each Receive, and as many again on their way out.
	const u32 message_limit = 2 * queues_.receive_depth + Message::pool_reserve;

	agreement_ = negotiate(terms_.offer, peer_offer_);
	TRY(blame(Cause::no_resources,
		  messages_.open({&messages_, &buffers_, agreement_.send_threshold,
				  device_.limits().iwarp},
				 Message::pool_reserve, message_limit)));
	TRY(blame(Cause::no_resources,
		  regions_.open({&device_, region_plan_.pages, region_plan_.page_size},
				reserved_regions_, max_regions)));

	last_heard_ = last_progress_ = last_trim_ = now();
	probes_refused_ = probes_refused_ || record_.peer_has_refused_a_probe();
	record_.on_up();
	gate_.open();
	role_.on_established();
	poll_.queue();
	return Done{};
}

} // namespace rpcrdma
