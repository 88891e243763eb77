// SPDX-License-Identifier: GPL-2.0-only
// An RDMA connection of either role: one attempt on a server, and one after another on a client.
//
// Work items drive it. It needs no thread of sunrpc or nfsd to come up, to make progress or to let
// go of the device.
#pragma once

#include <rpcrdma/rdma/watchdog.hpp>
#include <rpcrdma/shim/trace.h>

namespace rpcrdma {

// A role's share of a connection's status.
struct RpcUsage {
	std::optional<u32> transport_id;
	u32 most_credits = 0; // by the sysctl, when it was read
	u32 credits = 0;
	u32 credits_used = 0;
	std::optional<Instant> oldest_call;
	u32 rpcs_waiting = 0; // to be sent, or for an nfsd thread
	u64 rpcs = 0;
	// Bytes that the peer's work requests move.
	u64 bytes_readable = 0;
	u64 bytes_placed = 0;
	u64 stalls = 0;
	u64 memory = 0;
	u64 budget_used = 0;
	u64 budget_awaited = 0;
};

// What a role does as each attempt comes and goes. All may sleep.
class ConnectionOwner : public TickHandler {
public:
	// At any time while the record is open, and under the JournalLock.
	virtual RpcUsage usage(const ChannelUsage &channel) const = 0;
	virtual void print_more(Line &) {}
	virtual void take_latencies(Latencies &) {}
	virtual bool carries_callbacks() const { return false; }

	// From the setup. Before the handshake, the role posts Receives and opens its pools.
	virtual SetupResult<> prepare(Channel &channel) = 0;
	virtual void on_established(const Agreement &agreement) = 0;

	// From the teardown, in this order, whether or not prepare() has run.
	virtual void on_closing(bool was_established) = 0;
	// Whether a Reply may still come for memory that is no longer on offer.
	virtual bool has_withdrawn_keys() { return false; }
	// The device has let go of all memory, and nobody holds a Pass.
	virtual void on_drained() = 0;
	// If so, the next attempt may take another port, and does not wait for this one.
	virtual bool has_other_paths() { return false; }
	// The connection is idle, and may be freed.
	virtual void on_closed(Failure failure) = 0;

protected:
	~ConnectionOwner() = default;
};

class Connection final : public rpcrdma_connection, StatusSource {
public:
	struct Config {
		PrivateData offer;
		Channel::Config channel;
		// Unless it is changed, the poll shares its workers with rpciod, whose work it
		// causes.
		shim_workqueue poll_queue = SHIM_WQ_COMPLETION;
	};

	// The way to the channel from outside the connection's own workers. It is false unless the
	// connection is established. It holds up the teardown, so its holder must never wait for
	// the peer or for a completion.
	class [[nodiscard]] Pass : public Gate::Pass {
	public:
		explicit Pass(Connection &connection)
			: Gate::Pass(connection.gate_), connection_(connection)
		{
		}

		Channel &operator*() const { return connection_.attempt().channel; }
		Channel *operator->() const { return &**this; }

	private:
		Connection &connection_;
	};

	Connection(ConnectionOwner &owner, MessageSink &sink);

	// Both need an idle connection, and return at once. Whatever the role took from the
	// previous channel must have been recycled.
	void connect(const Destination &destination, const Config &config);
	void note_request(rdma_cm_id *id, const CmParameters &request, const Config &config);
	// Once, after the second. Any context, even if the peer has given up meanwhile.
	void accept() { lifecycle_.take_first_step(); }

	// From a server's prepare().
	bool peer_has_announced() { return attempt().handshake.agreement().peer_announced; }

	// From on_established(), or with a Pass.
	Address local_address() { return shim_cm_local_address(attempt().handshake.id().raw()); }
	bool may_probe() { return attempt().watchdog.may_probe(); }

	// While an attempt runs: its request is out, and the server must not find it withdrawn.
	bool must_await_answer()
	{
		return phase().state == ConnectionState::connecting &&
		       attempt().handshake.is_patient();
	}

	// Any context, any state.
	Lifecycle::Phase phase() { return lifecycle_.phase(); }
	Pass use() { return Pass(*this); }
	void fail(Failure failure) { lifecycle_.fail(failure); }
	// Both bring an on_batch_end(). The second is for a shortage whose end nobody will
	// announce.
	void poll_soon();
	void poll_later();
	// Ends the rest of its tick.
	void wake();

	// For each Call that comes or goes, with a Pass or from the poll. If it returns true, the
	// connection is closing and must not take the Call.
	bool closes_for_this_call()
	{
		return closes_with_next_call_.read() != 0 && close_unless_amid_callbacks();
	}
	// One thread at a time, for each callback that comes or goes.
	void note_callback() { last_callback_ms_.write(u32(now().ms)); }

	// Sleeps until the device has let go of all memory, which takes no new thread. Not with a
	// Pass.
	void fail_and_wait(Failure failure) { lifecycle_.fail_and_wait(failure); }
	// Closes it, and sleeps until the teardown has left the role, which may then be freed.
	void close_for_good();

	// The role opens it before the first attempt, and closes it after the last teardown.
	Record &record() { return record_; }
	void trace(void (*tracepoint)(u32, u32, u32), Xid xid, u32 bytes) const
	{
		if (__atomic_load_n(&shim_tracepoints_enabled, __ATOMIC_RELAXED) != 0) [[unlikely]]
			tracepoint(record_.id(), u32(xid), bytes);
	}
	// The counters run on over all attempts.
	ChannelUsage usage() const;

	// The kernel's callbacks.
	void on_cm_event(const CmEvent &event) { attempt().handshake.on_cm_event(event); }
	void on_completion_event() { attempt().poller.poll_soon(); }
	void on_queue_event(u32 type);

private:
	// Made anew each time, so that nothing of one attempt reaches the next. It stays after its
	// teardown, since nfsd may still hold its buffers.
	struct Attempt {
		Attempt(Connection &connection, const Config &config);

		Handshake handshake;
		Channel channel;
		Poller poller;
		Watchdog watchdog;
	};

	struct Totals {
		static constexpr char lock_name[] = "rpcrdma_totals";

		ChannelCounters earlier;
		const Channel *latest = nullptr;
	};

	// NOLINTNEXTLINE(bugprone-unchecked-optional-access): only an attempt leads here
	Attempt &attempt() { return *attempt_; }
	Handshake &begin_attempt(const Config &config);

	void set_up();
	SetupResult<> take_step(ConnectionState state);
	SetupResult<> establish();

	void tear_down();
	Failure diagnose(Failure failure);
	void destroy_id();

	void print_status(Line &line) override;
	Reading take_reading(Latencies &latencies) override;
	Result<> close_for_admin() override;
	RARE bool close_unless_amid_callbacks();

	ConnectionOwner &owner_;
	MessageSink &sink_;
	Record record_{*this};
	Work setup_;
	Work teardown_;
	Work id_destruction_;
	Lifecycle lifecycle_{setup_, teardown_};
	Gate gate_;
	Published closes_with_next_call_;
	Published last_callback_ms_;
	std::optional<Attempt> attempt_;
	Locked<Totals> totals_;
};

} // namespace rpcrdma
