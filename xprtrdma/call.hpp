// SPDX-License-Identifier: GPL-2.0-only
// The transport's side of one RPC, from the allocation of its buffers to their release.
#pragma once

#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/proto/reply_room.hpp>

#include "dialler.hpp"
#include "exposure.hpp"
#include "spill.hpp"

namespace rpcrdma::client {

class Requester;
class Call;

// The local invalidation of a Call's regions.
class Fence final : public Operation {
public:
	explicit Fence(Call &call) : call_(call) { awaited_ = true; }

	void submit(Requester &requester, SendQueue &queue);
	bool emit(Batch &batch) override;
	void retire(Outcome outcome) override;

private:
	Call &call_;
	Requester *requester_ = nullptr;
	Registration::Walk regions_;
};

// A valid Reply, kept in its Receive buffer until the Call is fenced.
struct Answer {
	Receive *receive = nullptr;
	Procedure procedure{};
	ConstBytes inline_bytes;
	u32 placed = 0; // in the Write or Reply chunk
	bool wrongly_reduced = false;
};

class Call : public ListNode<> {
public:
	struct Recipe {
		Pool<Call> *home;
	};

	Result<> init(const Recipe &recipe, shim_effort effort);
	static u32 extra_memory(const Recipe &);

	// Gives the request its buffers. Returns their new size if they had to grow, and else 0.
	Result<u32> attach(RpcRequest owner, size_t call_size, size_t reply_size);
	static Call &of(RpcRequest request);
	void go_home() { home_->put(*this); }

	// Makes the answer what sunrpc expects to decode. Returns its length. The request must be
	// pinned, and the memory fenced.
	Result<u32> place_reply(const XdrBuffer &reply, u64 &bytes_copied) const;

	// The task's own.
	RpcProcedure procedure;
	u32 largest_result = 0;
	Spill spill;
	Dialler::Inquirer inquirer;
	bool movable = false;

	// Under the requester's lock. It decides who may touch the rest.
	StateMachine<call_table> machine;

	RpcRequest request;
	Xid xid{};
	Instant sent_at;
	Duration timeout;
	ReplyForm reply_form{};
	u32 reply_head = 0; // sunrpc's estimate, when the chunks were made
	Segments offered;
	Exposure exposure;
	Fence fence{*this};
	Answer answer;

private:
	Result<> allocate(u32 size, shim_effort effort);

	Pool<Call> *home_ = nullptr;
	Array<u8> buffer_;
};

} // namespace rpcrdma::client
