// SPDX-License-Identifier: GPL-2.0-only
// The Calls of one path: their way out (send.cpp), their way back (receive.cpp), and their end when
// no Reply comes (requester.cpp).
#pragma once

#include <rpcrdma/proto/credits.hpp>

#include "call.hpp"
#include "load.hpp"
#include "statistics.hpp"

namespace rpcrdma::client {

struct OutstandingCalls {
	static constexpr char lock_name[] = "rpcrdma_calls";

	// Ours, to fetch the grant of a new connection.
	struct NullCall {
		Xid xid;
		Instant sent_at;
		Duration timeout;
	};

	CallState state_of(const Call &call) const { return call.state.get(*this).state(); }
	bool apply(Call &call, CallEvent event) { return call.state.get(*this).apply(event); }

	// For an idle Call whose task has ended.
	void untie(Call &call)
	{
		if (call.tie != Tie::to_local_address)
			return;
		tied_calls--;
		if (call.is_unanswered) [[unlikely]]
			orphaned_at = now();
	}

	// Returns true if it was lost.
	bool unlist_if_lost(Call &call)
	{
		if (!call.is_lost) [[likely]]
			return false;
		call.is_lost = false;
		lost.remove(call);
		return true;
	}

	List<Call> calls; // all that are not idle, in the order in which they were sent
	List<Call> lost;  // with a connection, and not yet sent again
	Histogram latency;
	std::optional<NullCall> null_call;
	CreditWindow window;
	u32 tied_calls = 0;		    // whose tasks may yet send them again
	std::optional<Instant> orphaned_at; // a tied Call that was lost, and whose task has ended
	bool holds_back = false;
	bool has_held_back_a_call = false;
};

class Requester {
public:
	Requester(const RpcTransport &xprt, Connection &connection, Statistics &statistics)
		: xprt_(xprt), connection_(connection), statistics_(statistics)
	{
	}

	// For the life of a connection. Other Receives are the ones set aside for callbacks.
	SetupResult<> prepare(Channel &channel, u32 slots, u32 other_receives);
	void on_drained();

	// Fails with no_slot for lack of a credit, and with no_memory for lack of something that a
	// completion brings back. Only too_large is final; sunrpc retries after no_buffers and
	// not_connected.
	Result<> send(Channel &channel, RpcRequest request);

	void on_reply(Channel &channel, Receive &receive, const Header &header);
	RARE void on_malformed(Xid xid);
	void on_fenced(Call &call);

	// Its task has done with it. Afterwards the server cannot reach its memory. Sleeps.
	void end_call(Call &call);
	// Returns true if any Call waits for its Reply.
	bool check_deadlines();
	void trim_pools() { mappings_.pool.trim(); }

	Load load() const;
	// No more Calls are sent on this connection, until it is told otherwise.
	void hold_back(bool holds_back);
	// Before the first Call of a connection. The next Reply that can will tell NFS.
	void on_callback_path_lost() { has_lost_callback_path_.write(1); }

	RpcUsage usage() const;
	void take_latency(Histogram &latency);
	bool has_cancelled_calls();

private:
	// What holds for one connection. prepare() makes it anew.
	struct PerConnection {
		u32 other_receives = 0;
		u32 chunk_segments = 0;
		Credits credit_request{};
		bool needs_grant = false;
		bool has_had_grant = false;
		std::optional<Credits> last_grant; // if the window follows it in full
	};

	enum class Match : u8 {
		unknown,
		invalid,
		duplicate,
		null_call,
		fenced, // it has no regions, or the server has invalidated them
		fence_now,
		fence_under_way
	};

	Result<> post(Channel &channel, Call &call);
	RARE void ask_for_grant(Channel &channel, Pooled<SendBuffer> buffer, const Call &next);
	Result<> marshal(Channel &channel, Call &call, SendBuffer &buffer);
	OUT_OF_LINE IN_ONE_PIECE Result<>
	marshal_with_chunks(Channel &channel, Call &call, SendBuffer &buffer, const XdrBuffer &out);
	void count_call(const CallPlan &plan, const Call &call, const XdrBuffer &message);

	static Match match(OutstandingCalls &outstanding, Receive &receive, const Header &header,
			   Call *&found);
	void follow_grant(Channel &channel, Credits grant);
	RARE void resize_window(Channel &channel, Credits grant);
	void fence(Channel &channel, Call &call);
	void complete(Call &call, bool has_task);
	std::optional<Result<u32>> pin_and_place(const Call &call);
	RARE void tell_of_lost_callback_path(const Call &call, u32 reply_length);

	RARE void cancel(Call &call);
	bool start_cancelling(const Channel &channel, Call &call);

	const RpcTransport &xprt_;
	Connection &connection_;
	Statistics &statistics_;
	ChunkMappings mappings_;
	mutable Locked<OutstandingCalls> outstanding_;
	WaitQueue call_fenced_;
	PerConnection current_;
	Published has_lost_callback_path_;
	// Of the Call that is being sent.
	RequestDescription request_{};
	Segments readable_;
};

} // namespace rpcrdma::client
