// SPDX-License-Identifier: GPL-2.0-only
// The journal's knowledge of one connection, over all its reconnects, or of one listener. It
// decides what is an event, and what is worth a line in the kernel log.
#pragma once

#include <rpcrdma/kernel/lock.hpp>
#include <rpcrdma/monitor/journal.hpp>

namespace rpcrdma {

// The connection or the listener that a record is about.
class StatusSource {
public:
	struct Reading {
		Traffic traffic;
		std::optional<Instant> oldest_call;
	};

	// All run under the JournalLock. The first adds its state and counters as fields.
	virtual void print_status(Line &line) = 0;
	// Hands over the latencies that are new since the last time.
	virtual Reading take_reading(Latencies &) { return {}; }
	virtual Result<> close_for_admin() { return Errno::invalid; }

protected:
	~StatusSource() = default;
};

// All methods but id() sleep.
class Record : public shim_index_entry, Pinned {
public:
	explicit Record(StatusSource &source) : shim_index_entry{}, source_(source) {}

	// The source can be asked for its status from open() until close(). A record that is not
	// open tells nothing of its connection.
	void open(net *network, Side side);
	void close();
	u32 id() const { return who_.id; }
	// The client, or a mount's server, whose counters it adds to from now on.
	void count_for(const Address &host);

	// The status goes on showing the previous attempt's device until the wait is over.
	void note_next_attempt(const Address &peer, Duration wait);
	void locate(const CmId &cm_id);

	void on_up();
	// Before the connection's owner discards the Calls that wait.
	void note_unanswered_calls();
	// An end that nobody has asked for starts an outage, or prolongs one.
	void on_down(bool was_up, Failure failure, bool expected, const Evidence &evidence = {});
	// For a listener: a connect request that gets no record of its own.
	RARE void on_refused(const rdma_cm_id *request, Failure failure);
	// A flood of these costs an atomic operation each.
	RARE void on_rpc_failed(Cause cause, Xid xid);

	// For a client with several paths. The last is about any of them, which is up without a
	// cause.
	void on_moved(Failure reason, const Address &from_local, const Address &from_peer);
	void on_move_withheld();
	void on_path_news(const Address &local, const Address &peer, Failure failure);

	// Some adapters refuse the empty Write that is our probe, and that ends the connection.
	bool peer_has_refused_a_probe();

	// These need the JournalLock. The second brings its peer's counters up to date, and returns
	// the arrival of its oldest Call.
	void print(Line &line);
	std::optional<Instant> collect();
	Result<> close_for_admin() { return source_.close_for_admin(); }

private:
	static constexpr u32 rpc_causes =
		u32(Cause::call_refused) - u32(Cause::malformed_message) + 1;

	// Applies it to the sum of all peers too.
	template <class Function>
	void update_peer(Function function);
	void leave_peer();

	StatusSource &source_;
	net *network_ = nullptr;
	Journal *journal_ = nullptr;
	Identity who_;
	Peer *peer_ = nullptr;
	Traffic collected_;
	u32 collected_failed_rpcs_ = 0;

	std::optional<Outage> outage_;
	u64 causes_told_ = 0; // in this outage, by their place among the explanations
	Failure last_error_;
	Instant last_error_time_;
	Instant connected_at_;
	bool has_lost_calls_ = false;
	Instant next_attempt_;
	u32 connects_ = 0;
	u32 failed_attempts_ = 0;
	u32 flushed_ = 0;
	bool probe_refused_ = false; // outlasts the event that showed it

	Atomic failed_rpcs_;
	Atomic period_told_[rpc_causes];
};

} // namespace rpcrdma
