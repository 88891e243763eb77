// SPDX-License-Identifier: GPL-2.0-only
// The transport's side of one RPC, from the allocation of its buffers until they are freed.
#pragma once

#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/proto/harmless.hpp>

#include "call_state.hpp"
#include "chunks.hpp"
#include "connector.hpp"
#include "reply_overflow.hpp"

namespace rpcrdma::client {

class Call;
class Requester;
struct OutstandingCalls;

// Fences a Call whose regions the server has not invalidated.
class LocalInvalidation final : public Operation {
public:
	explicit LocalInvalidation(Call &call) : call_(call) { signal_ = Signal::awaited; }

	void submit(Requester &requester, SendQueue &queue);
	bool emit(Batch &batch) override { return regions_.emit_invalidations(batch); }
	void retire(Outcome outcome) override;

private:
	Call &call_;
	Requester *requester_ = nullptr;
	Registration::Walk regions_;
};

// Without a session, only the server's reply cache keeps a modifying Call from running twice or
// late. That cache knows a client by its address.
enum class Tie : u8 { never, once_sent, to_local_address };

// A valid Reply, kept in its Receive buffer until the Call is fenced.
struct ReceivedReply {
	Receive *receive = nullptr;
	Procedure procedure{};
	ConstBytes inline_bytes;
	u32 placed = 0; // in the Write or Reply chunk
	bool wrongly_reduced = false;
};

class Call : public ListNode<>, public PoolItem<Call> {
public:
	struct Config {};

	Result<> init(const Config &, shim_effort effort);
	static u32 extra_memory(const Config &) { return usual_size + Chunks::extra_memory(); }

	// Gives the request its buffers. Returns their new size if they had to grow, and else 0.
	Result<u32> attach(RpcRequest owner, size_t call_size, size_t reply_size);
	static Call &of(RpcRequest request);

	// Makes the Reply what sunrpc expects to decode. Returns its length. The request must be
	// pinned, and the memory fenced.
	Result<u32> place_reply(const XdrBuffer &into, u64 &bytes_copied) const;

	// The task's own.
	RpcProcedure procedure;
	u32 largest_result = 0;
	ReplyOverflow overflow;
	Connector::SoftConnect soft_connect;
	bool movable = false;

	// It decides who may touch the rest.
	GuardedBy<StateMachine<call_table>, OutstandingCalls> state;
	// Under the same lock, once it has been sent.
	Tie tie = Tie::never;
	bool is_lost = false;
	bool is_unanswered = false; // when it last became idle

	RpcRequest request;
	Xid xid{};
	Instant sent_at;
	Instant first_sent_at; // on any connection
	Duration timeout;
	ReplyForm reply_form{};
	u32 reply_head = 0; // sunrpc's estimate, when the chunks were made
	Segments offered;
	Chunks chunks;
	LocalInvalidation invalidation{*this};
	ReceivedReply reply;

private:
	// Enough for a WRITE or COMMIT of any NFS version and flavour, so writeback never has to
	// grow it.
	static constexpr u32 usual_size = 8 * KiB;

	RARE Result<> allocate(u32 size, shim_effort effort);
	Result<u32> place_around_item(const XdrBuffer &into) const;

	Array<u8> buffer_;
};

// The Calls of one transport. They outlive its connections, since sunrpc resends from their
// buffers.
class CallPool {
public:
	Result<> open(u32 slots);

	// Gives the request a Call and its buffers. It has them until Requester::end_call().
	Result<> allocate(RpcRequest request, const RpcNeeds &needs);

	void trim();
	void shrink();
	PoolUsage usage() const;
	// The bytes of all buffers that had to be larger than usual.
	u64 buffer_growth() const;

private:
	struct Growth {
		static constexpr char lock_name[] = "rpcrdma_buffer_growth";

		u64 bytes = 0;
	};

	Pool<Call> usual_;
	// These may wait long for memory, so they must not take the reserve from writeback.
	Pool<Call> with_reply_pages_;
	Locked<Growth> growth_;
};

} // namespace rpcrdma::client
