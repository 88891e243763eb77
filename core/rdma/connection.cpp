// SPDX-License-Identifier: GPL-2.0-only
// An attempt from its start until it is established, and from any failure back to idle.
#include <rpcrdma/rdma/connection.hpp>

namespace rpcrdma {
namespace {

// Destroying an id waits for its last message to leave, which can take long on a dead port.
class AbandonedId {
public:
	// Without memory the id stays with the caller.
	static void take(CmId &id)
	{
		if (Result<Owned<AbandonedId>> made = make_with<AbandonedId>(SHIM_QUICK))
			(*made).leak()->start(id);
	}

private:
	void start(CmId &id)
	{
		id_.inherit(id);
		work_.bind<&AbandonedId::destroy>(*this, SHIM_WQ_CONTROL, "rpcrdma_abandoned_id");
		work_.queue();
	}

	void destroy()
	{
		const NoFsScope no_fs;

		id_.destroy();
		unmake(this);
	}

	CmId id_;
	Work work_;
};

} // namespace

Connection::Connection(ConnectionOwner &owner, MessageSink &sink) : owner_(owner), sink_(sink)
{
	setup_.bind<&Connection::set_up>(*this, SHIM_WQ_CONTROL, "rpcrdma_setup");
	teardown_.bind<&Connection::tear_down>(*this, SHIM_WQ_TEARDOWN, "rpcrdma_teardown");
	id_destruction_.bind<&Connection::destroy_id>(*this, SHIM_WQ_CONTROL, "rpcrdma_destroy_id");
}

Connection::Attempt::Attempt(Connection &connection, const Config &config)
	: handshake(connection, connection.lifecycle_, connection.record_, config.offer),
	  channel(connection.lifecycle_, config.channel),
	  poller(channel, connection.sink_, connection.lifecycle_, connection.gate_,
		 config.poll_queue),
	  watchdog(handshake, channel, poller, connection.owner_, connection.lifecycle_,
		   connection.gate_)
{
}

void Connection::connect(const Destination &destination, const Config &config)
{
	begin_attempt(config).set_destination(destination);
	lifecycle_.begin(ConnectionEvent::connect);
	lifecycle_.take_first_step();
}

void Connection::note_request(rdma_cm_id *id, const CmParameters &request, const Config &config)
{
	begin_attempt(config).adopt(id, request);
	lifecycle_.begin(ConnectionEvent::accept);
}

Handshake &Connection::begin_attempt(const Config &config)
{
	totals_.with([](Totals &totals) {
		if (const Channel *ended = std::exchange(totals.latest, nullptr))
			totals.earlier.add(ended->usage().counters);
	});
	closes_with_next_call_.write(0);

	Attempt &fresh = attempt_.emplace(*this, config);
	totals_.with([&](Totals &totals) { totals.latest = &fresh.channel; });
	return fresh.handshake;
}

// Runs once for each state.
void Connection::set_up()
{
	const std::optional<ConnectionState> state = lifecycle_.enter_step();
	const NoFsScope no_fs;
	std::optional<ReservesScope> reserves;

	if (!state)
		return;
	if (attempt().handshake.carries_swap())
		reserves.emplace();
	if (const SetupResult<> step = take_step(*state); !step)
		fail(step.error());
	attempt().watchdog.arm();
	lifecycle_.leave_step();
}

SetupResult<> Connection::take_step(ConnectionState state)
{
	auto &[handshake, channel, poller, watchdog] = attempt();

	switch (state) {
	case ConnectionState::resolving_address:
		return handshake.resolve_address();
	case ConnectionState::resolving_route:
		return handshake.resolve_route();
	case ConnectionState::accepting:
		TRY(handshake.examine_request());
		[[fallthrough]];
	case ConnectionState::connecting:
		TRY(channel.create_queues(handshake.id(), *this, handshake.receive_size()));
		TRY(owner_.prepare(channel));
		return handshake.send_offer(channel.limits());
	default:
		return check(state == ConnectionState::established)
			       ? establish()
			       : Failure{Cause::broken_invariant};
	}
}

// Messages that came early have waited in the completion queue, which the first poll arms.
SetupResult<> Connection::establish()
{
	auto &[handshake, channel, poller, watchdog] = attempt();

	TRY(channel.open_pools(handshake.agreement()));
	watchdog.on_established(!record_.peer_has_refused_a_probe());
	record_.on_up();
	poller.on_established();
	gate_.open();
	owner_.on_established(channel.agreement());
	poller.poll_soon();
	return Done{};
}

void Connection::poll_soon()
{
	if (const Pass pass = use())
		attempt().poller.poll_soon();
}

void Connection::poll_later()
{
	if (const Pass pass = use())
		attempt().poller.poll_later();
}

void Connection::wake()
{
	if (const Pass pass = use())
		attempt().watchdog.wake();
}

void Connection::on_queue_event(u32 type)
{
	switch (type) {
	case SHIM_QUEUE_FIRST_PACKET:
		return attempt().handshake.id().notify_first_packet();
	case SHIM_QUEUE_CQ_ERROR:
		attempt().poller.on_completions_lost();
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

// Writeback may be waiting for this, so it waits for no work that needs a new thread. Only an iWARP
// driver waits here for the peer, to end a connect.
void Connection::tear_down()
{
	auto &[handshake, channel, poller, watchdog] = attempt();
	const NoFsScope no_fs;
	const bool was_established = gate_.is_open();
	// A client that unmounts, or finds its connection idle, has no Call in progress.
	const bool peer_may_leave = handshake.is_server() && channel.receives().usage().held == 0;

	if (was_established)
		record_.note_unanswered_calls();
	owner_.on_closing(was_established);
	if (was_established)
		gate_.close();
	watchdog.cancel();
	channel.stop_posting();
	if (was_established) {
		poller.reap();
		lifecycle_.await_cause();
		handshake.id().disconnect();
		poller.drain();
	}

	const Failure kept = lifecycle_.kept_failure();
	const Failure failure = was_established ? diagnose(kept) : kept;
	const bool expected = is_deliberate(failure.cause) ||
			      (failure.cause == Cause::peer_disconnected && peer_may_leave);
	record_.on_down(was_established, failure, expected, poller.evidence());

	channel.destroy_queues();
	poller.cancel();
	owner_.on_drained();
	channel.leave_device();
	lifecycle_.mark_fenced();
	id_destruction_.queue();
}

// The device names only what it has tripped over.
Failure Connection::diagnose(Failure failure)
{
	const Evidence &evidence = attempt().poller.evidence();
	const bool is_from_device = failure.cause == Cause::completion_failed ||
				    failure.cause == Cause::queue_failed ||
				    failure.cause == Cause::flushed;

	if (is_from_device && evidence.shows_refused_invalidation())
		return {Cause::key_withdrawn};
	if (is_from_device && evidence.shows_refused_message() && owner_.has_withdrawn_keys())
		return {Cause::late_reply};
	// No MTU makes a key wrong.
	if (is_from_device && evidence.status != SHIM_WC_REMOTE_ACCESS_ERROR &&
	    attempt().handshake.id().exceeds_interface_mtu())
		return {Cause::mtu_too_small};
	return failure;
}

// The id goes last: removing the device waits for it, and so for everything else. Destroying it
// waits for the connection manager's work queues, which have no rescuer.
void Connection::destroy_id()
{
	const NoFsScope no_fs;
	const Failure failure = lifecycle_.kept_failure();
	Handshake &handshake = attempt().handshake;

	setup_.cancel();
	if (handshake.id() && owner_.has_other_paths())
		AbandonedId::take(handshake.id());
	handshake.id().destroy();
	lifecycle_.finish();
	owner_.on_closed(failure);
}

void Connection::close_for_good()
{
	if (attempt_ && attempt_->handshake.is_patient())
		lifecycle_.fail_once_answered({Cause::closed_locally});
	else
		fail({Cause::closed_locally});
	lifecycle_.wait_until_idle();
	id_destruction_.flush();
}

} // namespace rpcrdma

using rpcrdma::Connection;

void rpcrdma_connection_event(rpcrdma_connection *connection, const shim_cm_event *event)
{
	static_cast<Connection *>(connection)->on_cm_event(*event);
}

void rpcrdma_queue_event(rpcrdma_connection *connection, u32 type)
{
	static_cast<Connection *>(connection)->on_queue_event(type);
}

void rpcrdma_completion_event(rpcrdma_connection *connection)
{
	static_cast<Connection *>(connection)->on_completion_event();
}
