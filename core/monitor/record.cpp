// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/monitor/record.hpp>

namespace rpcrdma {
namespace {

// A connection tells the journal of one RPC for each cause in this time.
constexpr Duration rpc_failure_period = seconds(10);
// A client that stays away for longer no longer waits for the Calls that it had sent.
constexpr Duration longest_absence = seconds(30);
constexpr Duration time_for_resends = seconds(3);

// Too large for a kernel stack. The JournalLock guards it.
constinit Latencies new_latencies;

Event::Kind kind_of_end(Side side, bool was_up, bool expected)
{
	using enum Event::Kind;

	if (side == Side::listener)
		return expected ? listener_closed : listen_failed;
	return was_up ? disconnected : connect_failed;
}

} // namespace

template <class Function>
void Record::update_peer(Function function)
{
	if (who_.side == Side::listener)
		return;
	function(journal_->peers.sum(who_.side));
	if (peer_)
		function(*peer_);
}

void Record::open(net *network, Side side)
{
	const JournalLock lock;

	network_ = network;
	journal_ = static_cast<Journal *>(shim_journal_get(network));
	who_.side = side;
	who_.id = journal_->enlist(*this);
	update_peer([](Peer &sum) { sum.records++; });
}

void Record::close()
{
	const JournalLock lock;

	if (!journal_)
		return;
	leave_peer();
	update_peer([](Peer &sum) { sum.records--; });
	std::exchange(journal_, nullptr)->delist(*this);
	shim_journal_put(network_);
}

void Record::count_for(const Address &host)
{
	const JournalLock lock;

	if (peer_ && same_host(peer_->address, host))
		return;
	if (peer_)
		leave_peer();
	peer_ = journal_->peers.get(who_.side, host);
}

void Record::leave_peer()
{
	collect();
	if (Peer *peer = std::exchange(peer_, nullptr))
		journal_->peers.put(*peer);
}

std::optional<Instant> Record::collect()
{
	new_latencies = {};

	const StatusSource::Reading reading = source_.take_reading(new_latencies);
	const u32 failed_rpcs = failed_rpcs_.read();
	update_peer([&](Peer &peer) {
		peer.traffic.add(collected_, reading.traffic);
		peer.failed_rpcs += failed_rpcs - collected_failed_rpcs_;
		peer.latencies.transport.add(new_latencies.transport);
		peer.latencies.nfsd.add(new_latencies.nfsd);
	});
	// The resends are the first Calls of a new connection.
	if (peer_ && connects_ != 0 && !has_lost_calls_ &&
	    connected_at_ > peer_->unanswered_since &&
	    reading.oldest_call.value_or(now()).since(connected_at_) > time_for_resends)
		peer_->unanswered_since.reset();
	collected_ = reading.traffic;
	collected_failed_rpcs_ = failed_rpcs;
	return reading.oldest_call;
}

// The client will send them again, and on its next connection they would look new.
void Record::note_unanswered_calls()
{
	if (!journal_ || who_.side != Side::server)
		return;

	const JournalLock lock;
	const std::optional<Instant> oldest = collect();

	if (oldest && peer_) {
		has_lost_calls_ = true;
		peer_->unanswered_since = min(*oldest, peer_->unanswered_since.value_or(*oldest));
		peer_->unanswered_lost_at = now();
	}
}

void Record::note_next_attempt(const Address &peer, Duration wait)
{
	const JournalLock lock;

	if (wait == Duration{})
		who_ = {.id = who_.id, .side = who_.side, .peer = peer};
	next_attempt_ = now() + wait;
}

void Record::locate(const CmId &cm_id)
{
	const JournalLock lock;

	who_.locate(cm_id.raw());
}

void Record::on_up()
{
	if (!journal_)
		return;

	const JournalLock lock;
	const std::optional<Outage> outage = who_.side == Side::server
						     ? journal_->outage_of(who_)
						     : std::exchange(outage_, std::nullopt);

	connects_++;
	connected_at_ = now();
	update_peer([](Peer &peer) {
		peer.connects++;
		peer.last_connect = now();
		if (peer.records == 1 && now().since(peer.unanswered_lost_at) > longest_absence)
			peer.unanswered_since.reset();
	});
	causes_told_ = 0;
	journal_->add({
		.kind = who_.side == Side::listener ? Event::Kind::listening
						    : Event::Kind::connected,
		.who = who_,
		.noteworthy = outage && outage->logged,
		.outage = outage,
	});
}

// Attempts that keep failing are counted, but make one event for each cause.
void Record::on_down(bool was_up, Failure failure, bool expected, const Evidence &evidence)
{
	if (!journal_)
		return;

	const JournalLock lock;
	const u64 cause = 1ULL << (&explain(failure) - explanations().begin());
	const auto tell = [&] {
		return journal_->add({.kind = kind_of_end(who_.side, was_up, expected),
				      .who = who_,
				      .failure = failure,
				      .noteworthy = !expected,
				      .evidence = evidence,
				      .is_late = was_up && peer_ &&
						 peer_->last_connect > evidence.last_message});
	};

	flushed_ += evidence.flushed;
	if (expected) {
		if (was_up)
			tell();
		return;
	}

	last_error_ = failure;
	last_error_time_ = now();
	update_peer([&](Peer &peer) {
		peer.on_error(failure);
		(was_up ? peer.lost_connections : peer.failed_attempts)++;
	});
	outage_ = outage_.value_or(Outage{last_error_time_});
	if (!was_up) {
		failed_attempts_++;
		outage_->failed_attempts++;
		if ((std::exchange(causes_told_, causes_told_ | cause) & cause) != 0)
			return;
	}
	if (tell())
		outage_->logged = true;
}

void Record::on_refused(const rdma_cm_id *request, Failure failure)
{
	const JournalLock lock;
	Identity who = {.id = who_.id, .side = Side::server};

	who.locate(request);
	failed_attempts_++;
	journal_->peers.sum(Side::server).failed_attempts++;
	journal_->peers.sum(Side::server).on_error(failure);
	if (Peer *peer = journal_->peers.get(Side::server, who.peer)) {
		peer->failed_attempts++;
		peer->on_error(failure);
		journal_->peers.put(*peer);
	}
	journal_->add_unless_recent({Event::Kind::connect_failed, who, failure, true});
}

void Record::on_rpc_failed(Cause cause, Xid xid)
{
	const u32 period = u32(now().ms / rpc_failure_period.ms) + 1;

	failed_rpcs_.add(1);
	if (period_told_[u32(cause) - u32(Cause::malformed_message)].exchange(period) == period)
		return;

	const JournalLock lock;
	last_error_ = {cause};
	last_error_time_ = now();
	update_peer([&](Peer &peer) { peer.on_error(last_error_); });
	journal_->add({.kind = Event::Kind::rpc_failed,
		       .who = who_,
		       .failure = last_error_,
		       .noteworthy = true,
		       .xid = xid});
}

void Record::on_moved(Failure reason, const Address &from_local, const Address &from_peer)
{
	const JournalLock lock;

	journal_->add({.kind = Event::Kind::moved,
		       .who = who_,
		       .failure = reason,
		       .noteworthy = !is_deliberate(reason.cause),
		       .from_local = from_local,
		       .from_peer = from_peer});
}

void Record::on_move_withheld()
{
	const JournalLock lock;

	journal_->add({Event::Kind::move_withheld, who_, {Cause::unsafe_resend}, true});
}

void Record::on_path_news(const Address &local, const Address &peer, Failure failure)
{
	const JournalLock lock;
	const bool is_down = failure.cause != Cause::none;

	journal_->add({is_down ? Event::Kind::path_down : Event::Kind::path_up,
		       {who_.id, who_.side, local, peer},
		       failure,
		       is_down});
}

bool Record::peer_has_refused_a_probe()
{
	const JournalLock lock;

	probe_refused_ = probe_refused_ || (journal_ && journal_->has_refused_a_probe(who_));
	return probe_refused_;
}

void Record::print(Line &line)
{
	const Instant time = now();
	const bool has_failed = last_error_.cause != Cause::none;

	who_.print(line);
	source_.print_status(line);
	line.field("reconnects", max(connects_, 1U) - 1).field("failed_attempts", failed_attempts_);
	line.field("next_try_ms", next_attempt_.since(time).ms);
	line.field("outage_ms", outage_ ? time.since(outage_->start).ms : 0);
	line.field("failed_rpcs", failed_rpcs_.read()).field("flushed", flushed_);
	line.field("last_error", explain(last_error_).name);
	line.field("last_error_ms", has_failed ? time.since(last_error_time_).ms : 0);
}

} // namespace rpcrdma
