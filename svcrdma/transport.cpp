// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

#include <rpcrdma/kernel/settings.hpp>
#include <rpcrdma/rdma/driver_quirks.hpp>

namespace rpcrdma::server {

namespace {

// The device's own memory is not known, so this is soft-RoCE's, which irdma's can exceed: the
// objects around the queues, and an entry of each queue with its completion.
constexpr u32 cost_of_queues = 28 * KiB;
constexpr u32 cost_of_send_entry = 640;
constexpr u32 cost_of_receive_entry = 192;
// Those that an iWARP connection has in reserve.
constexpr u32 cost_of_regions = 20 * KiB;

// A long Send Queue keeps a fast link busy for one client, even with scattered pages. A crowd
// cannot afford one each, and a software device is slower than the refill of a short one.
QueueNeeds queue_needs(const DeviceLimits &device, u32 credits)
{
	QueueNeeds needs = Grantor::queue_needs(credits);

	needs.short_send_queue =
		quirks::is_software(device) || !Budget::of_host().connections.is_barely_used();
	return needs;
}

u64 cost_when_idle(const DeviceLimits &device, const Connection::Config &config)
{
	const u32 entries = std::bit_ceil(config.channel.queues.wanted_receives + 2);
	const u32 send_buffers = 1 + Backchannel::slots;
	// Without a plan, the setup fails.
	const Result<QueuePlan> plan = plan_queues(device, config.channel.queues);
	const u32 sends = plan ? std::bit_ceil(plan->send_entries() + 1) : 0;

	return std::bit_ceil(sizeof(Transport)) + cost_of_queues + u64(sends) * cost_of_send_entry +
	       (device.iwarp ? cost_of_regions : 0) + u64(entries) * cost_of_receive_entry +
	       u64(Grantor::idle_buffers(device.iwarp) + send_buffers) *
		       Grantor::cost_of_buffer(config.offer.receive_size);
}

} // namespace

SetupResult<> Transport::create(const SvcTransport &listener, Commons &commons, net *network,
				rdma_cm_id *id, const CmParameters &request)
{
	const u32 credits = current_value(rpcrdma_settings.server_credits);
	const u32 size = current_value(rpcrdma_settings.server_message_size);
	Result<Owned<Transport>> allocated = make<Transport>(share(commons), credits);

	if (!allocated)
		return Failure{Cause::no_resources, int(allocated.error())};

	DeviceLimits device{};
	shim_cm_device_limits(id, &device);

	Owned<Transport> &made = *allocated;
	const Connection::Config config = {
		.offer = {size, size},
		.channel = {.queues = queue_needs(device, credits),
			    .receive_kind = Receive::Kind::of<Request>(),
			    .reserved_send_buffers = 1,
			    .for_more_send_buffers = &made->messages_,
			    .for_more_regions = &made->credits_},
		// Or each Call would wait for a busy CPU twice: for the poll, and then for nfsd.
		.poll_queue = SHIM_WQ_URGENT,
	};
	if (!made->idle_charge_.spend_freely(cost_when_idle(device, config)))
		return Failure{Cause::over_budget};
	TRY(blame(Cause::no_resources,
		  made->xprt_.create_connection(listener, shim_cm_local_address(id),
						shim_cm_peer_address(id), &*made)));

	Transport &transport = *made.leak(); // nfsd's reference
	transport.get();		     // the teardown's
	transport.connection_.record().open(network, Side::server);
	transport.connection_.record().count_for(shim_cm_peer_address(id));
	transport.connection_.note_request(id, request, config);
	// No event can end the connection while the listener's handler runs.
	commons.backlog.join(transport.place_);
	return Done{};
}

SetupResult<> Transport::prepare(Channel &channel)
{
	TRY(grantor_.open(channel, most_credits_, connection_.peer_has_announced()));
	// A last page that is not full may be bounced to anywhere, and then takes its own region.
	if (channel.limits().iwarp)
		TRY(channel.reserve_regions(divide_up(commons_->max_message, page_size), 1, 1));
	chunks_.open(admission_, channel, grantor_.most_credits(), commons_->max_message);
	admission_.on_tick();
	commons_->backlog.on_built(place_);
	return Done{};
}

void Transport::on_established(const Agreement &)
{
	if (const Connection::Pass channel = connection_.use())
		backchannel_.on_established(*channel);
}

RpcUsage Transport::usage(const ChannelUsage &channel) const
{
	RpcUsage usage = {
		.most_credits = most_credits_,
		.credits = grantor_.latest_grant(),
		.credits_used = channel.receives.held,
		.oldest_call = channel.receives.oldest_held,
		.stalls = admission_.stalls(),
		.memory = sizeof(*this) + chunks_.account().all_bytes(),
		.budget_used = idle_charge_.bytes() + credits_.bytes() + messages_.bytes() +
			       chunks_.account().bytes(),
		.budget_awaited = chunks_.account().bytes_awaited(),
	};

	dispatcher_.add_usage(usage);
	return usage;
}

void Transport::detach()
{
	dispatcher_.detach();
	backchannel_.detach();
	commons_->backlog.end_trial(place_);
	connection_.fail({Cause::closed_by_nfsd});
}

void Transport::discard()
{
	detach();
	xprt_.discard();
}

void Transport::on_closing(bool)
{
	if (commons_->backlog.withdraw(place_))
		discard();
	else
		dispatcher_.signal_close();
}

void Transport::on_drained()
{
	Roster::of_host().remove(member_);
	dispatcher_.on_drained();
	admission_.on_drained();
	responder_.writes().on_drained();
	backchannel_.on_drained();
}

void Transport::on_closed(Failure)
{
	connection_.record().close();
	put();
}

void Transport::put()
{
	if (!references_.put())
		return;
	xprt_.destroy();
	unmake(this);
}

} // namespace rpcrdma::server

using namespace rpcrdma;

void rpcrdma_server_address_removed(rpcrdma_server *server)
{
	server::Transport::of(server).fail(Cause::address_removed);
}

void rpcrdma_server_detach(rpcrdma_server *server)
{
	server::Transport::of(server).detach();
}

void rpcrdma_server_free(rpcrdma_server *server)
{
	server::Transport::of(server).put();
}
