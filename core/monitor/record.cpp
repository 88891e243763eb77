// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/monitor/record.hpp>

namespace rpcrdma {
namespace {

// A connection tells the journal of one RPC for each cause in this time.
constexpr Duration rpc_failure_period = seconds(10);

Event::Kind kind_of_end(Side side, bool was_up, bool expected)
{
	using enum Event::Kind;

	if (side == Side::listener)
		return expected ? listener_closed : listen_failed;
	return was_up ? disconnected : connect_failed;
}

} // namespace

void Record::open(net *network, Side side)
{
	const JournalLock lock;

	network_ = network;
	journal_ = static_cast<Journal *>(shim_journal_get(network));
	who_.side = side;
	who_.id = journal_->enlist(*this);
}

void Record::close()
{
	const JournalLock lock;

	if (Journal *journal = std::exchange(journal_, nullptr)) {
		journal->delist(*this);
		shim_journal_put(network_);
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
	const JournalLock lock;
	const std::optional<Outage> outage = who_.side == Side::server
						     ? journal_->outage_of(who_)
						     : std::exchange(outage_, std::nullopt);

	connects_++;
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
	const JournalLock lock;
	const u64 cause = 1ULL << (&explain(failure) - explanations().begin());
	const auto tell = [&] {
		return journal_->add({kind_of_end(who_.side, was_up, expected), who_, failure,
				      !expected, evidence});
	};

	flushed_ += evidence.flushed;
	if (expected) {
		if (was_up)
			tell();
		return;
	}

	last_error_ = failure;
	last_error_time_ = now();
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
	journal_->add({.kind = Event::Kind::rpc_failed,
		       .who = who_,
		       .failure = last_error_,
		       .noteworthy = true,
		       .xid = xid});
}

bool Record::peer_has_refused_a_probe()
{
	const JournalLock lock;

	probe_refused_ = probe_refused_ || journal_->has_refused_a_probe(who_);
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
