// SPDX-License-Identifier: GPL-2.0-only
// A connection from the guest's soft-RoCE device to itself.
#pragma once

#include "expect.hpp"
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/memory/dma_buffer.hpp>
#include <rpcrdma/memory/mapping.hpp>

namespace rpcrdma::test {

class Endpoint : public rpcrdma_connection {
public:
	static constexpr u32 max_sges = 8;
	// In place of a completion's status.
	static constexpr u32 not_completed = ~0U;

	// Posts one request, waits for it, and returns its status.
	u32 run(SendRequest request);
	u32 send(Span<Sge> sges);
	bool post_receive(Sge sge);
	// Waits for the next completion, and returns its status.
	u32 complete();
	const Completion &last_completion() const { return completion_[0]; }

	void note_event(u32 type);
	void wake() { changed_.wake(); }

	ProtectionDomain domain;
	DmaRegistry buffers{domain};

private:
	friend class Loopback;

	struct Events {
		static constexpr char lock_name[] = "rpcrdma_kunit_events";

		u32 seen = 0; // a bit for each type
	};

	Result<> await(shim_cm_event_type type);
	Result<> create_queues();
	void close();

	CmId id_;
	CompletionQueue completions_;
	QueuePair pair_;
	Completion completion_[1]{};
	Locked<Events> events_;
	WaitQueue changed_;
};

class Loopback : public rpcrdma_listener {
public:
	~Loopback();

	Result<> set_up();
	void on_connect_request(rdma_cm_id *id);

	// As in RPC-over-RDMA, only the server may read the other's memory.
	Endpoint client;
	Endpoint server;

private:
	Result<> resolve();

	CmId listener_;
};

// Lets a case return early.
struct ScopedMapping : Mapping {
	~ScopedMapping() { clear(); }
};

} // namespace rpcrdma::test
