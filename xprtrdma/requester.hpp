// SPDX-License-Identifier: GPL-2.0-only
// The Calls of one transport: their credits, their way out (send.cpp), their way back
// (reply.cpp), and their end when no Reply comes (requester.cpp).
#pragma once

#include <rpcrdma/proto/credits.hpp>

#include "call.hpp"
#include "statistics.hpp"

namespace rpcrdma::client {

class Requester {
public:
	Requester(const RpcTransport &transport, Connection &connection, Statistics &statistics);

	// For the life of the transport.
	Result<> open(u32 slots);
	void close();

	// For the life of a connection. Other Receives are the ones set aside for callbacks.
	Attempt<> prepare(u32 other_receives);
	void release_resources();

	// For the life of an RPC. After release() the server cannot reach its memory.
	Result<> allocate(RpcRequest request, const RpcNeeds &needs);
	static Result<> prepare_reply(RpcRequest request);
	void release(RpcRequest request);

	// Needs a Pass. Fails with no_slot for lack of a credit, and with no_memory for lack of
	// something that a completion brings back. Only too_large is final; sunrpc retries after
	// no_buffers and not_connected.
	Result<> send(RpcRequest request);

	void on_reply(Receive &receive, const Header &header);
	void on_malformed(Xid xid);
	void on_fenced(Call &call);
	// Returns true if any Call waits for its Reply.
	bool check_deadlines();
	void trim_pools();

	Role::Usage usage();
	Statistics &statistics() { return statistics_; }

private:
	// Ours, to fetch the grant of a new connection.
	struct NullCall {
		Xid xid;
		Instant sent_at;
		Duration timeout;
	};

	struct Flight {
		static constexpr char lock_name[] = "rpcrdma_calls";

		List<Call> calls; // all that are not idle, oldest first
		std::optional<NullCall> null_call;
		CreditWindow window;
	};

	enum class Match : u8 {
		unknown,
		invalid,
		duplicate,
		null_call,
		fence_now,
		fence_under_way
	};

	void ask_for_grant(Message &message, const Call &next, const RequestDescription &request);
	Result<> marshal(Call &call, Message &message, const RequestDescription &request);
	void account(const CallPlan &plan, const Call &call, const XdrBuffer &message);

	static Match match(Flight &flight, Receive &receive, const Header &header, Call *&found);
	void follow_grant(Credits grant);
	void fence(Call &call);
	void settle(Call &call, bool has_task);
	RpcRequest pin(const Call &call);

	void withdraw(Call &call);
	bool cancel(Call &call); // under the lock
	CallState state_of(const Call &call);
	u32 calls_in_use() { return calls_.usage().in_use + page_hungry_calls_.usage().in_use; }

	const RpcTransport &transport_;
	Connection &connection_;
	Statistics &statistics_;
	Pool<Call> calls_;
	// These may wait long for memory, so they must not take the reserve from writeback.
	Pool<Call> page_hungry_calls_;
	ChunkPools chunk_pools_;
	Locked<Flight> flight_;
	WaitQueue settled_;

	Segments readable_; // of the Call that is being sent
	u32 slots_ = 0;
	u32 other_receives_ = 0;
	u32 chunk_segments_ = 0;
	bool needs_grant_ = false;
	bool has_had_grant_ = false;
	Credits credit_request_{};
	std::optional<Credits> last_grant_; // if the window follows it in full
};

} // namespace rpcrdma::client
