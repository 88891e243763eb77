// SPDX-License-Identifier: GPL-2.0-only
// Replies whose RDMA Writes are done, and whose pages are still mapped and held. The nfsd thread
// that sends the next Reply releases them, which wakes nobody.
#pragma once

#include "write_chunks.hpp"

namespace rpcrdma::server {

class SpentWrites {
public:
	// Both from the poll, or from the teardown.
	void add(WriteChunks &writes) { of_this_batch_.push_back(writes); }

	void on_batch_end()
	{
		if (of_this_batch_.empty())
			return;
		list_.with([this](Spent &spent) {
			spent.writes.take_all(of_this_batch_);
			has_any_.write(1);
		});
	}

	// With a Pass, or from the teardown.
	void release_all()
	{
		while (WriteChunks *writes = take())
			writes->release();
	}

	// From the poll, when no Reply is sure to come soon.
	void leave_to(TransferWorkers &workers)
	{
		while (WriteChunks *writes = take())
			workers.take_step<&WriteChunks::release>(*writes, writes->length());
	}

private:
	struct Spent {
		static constexpr char lock_name[] = "rpcrdma_spent";

		List<WriteChunks> writes;
	};

	WriteChunks *take()
	{
		if (has_any_.read() == 0)
			return nullptr;
		return list_.with([this](Spent &spent) {
			WriteChunks *oldest = spent.writes.pop_front();

			has_any_.write(spent.writes.empty() ? 0 : 1);
			return oldest;
		});
	}

	List<WriteChunks> of_this_batch_;
	Locked<Spent> list_;
	Published has_any_; // spares most Replies the lock
};

} // namespace rpcrdma::server
