// SPDX-License-Identifier: GPL-2.0-only
// The RDMA Writes of one Reply into its Write and Reply chunks, straight from nfsd's pages, which
// it holds until they are done. It goes ahead of the Reply's Send, and returns to its pool by
// itself.
#pragma once

#include <rpcrdma/proto/reply_plan.hpp>
#include <rpcrdma/rdma/connection.hpp>

namespace rpcrdma::server {

class WriteChunks final : public Operation, public PoolItem<WriteChunks> {
public:
	struct Config {
		Connection *connection;
		Channel *channel;
		u32 max_pages;
	};

	Result<> init(const Config &config);
	static u32 extra_memory(const Config &config)
	{
		return Mapping::memory_for(entries(config));
	}

	// Takes hold of the pages. The bytes are those of the sealed Send, whose header says where
	// the pages go.
	Result<> prepare(const ReplyPlan &plan, const XdrBuffer &reply, ConstBytes bytes);
	void follow_with(Pooled<SendBuffer> send) { send_ = std::move(send); }
	// Submits the Writes and the Send. Fails while the pages cannot be mapped.
	Result<> start();
	// Instead of start(), once the connection has gone.
	void abandon();

	bool emit(Batch &batch) override;
	void retire(Outcome outcome) override;

private:
	// Each placed item can cut a page at both its ends. Then come the head, the tail, and pages
	// that start off a boundary.
	static u32 entries(const Config &config) { return config.max_pages + 2 * max_chunks + 4; }

	Result<> hold(const ReplyPlan &plan, const XdrBuffer &reply);

	Connection *connection_ = nullptr;
	Channel *channel_ = nullptr;
	Pooled<SendBuffer> send_;
	Mapping mapping_;
	Mapping::Cursor cursor_;
	WriteWalk writes_;
};

} // namespace rpcrdma::server
