// SPDX-License-Identifier: GPL-2.0-only
// The RDMA Writes of one Reply, straight from nfsd's pages, which it holds until they are done.
// It goes ahead of the Reply's Send, and returns to its pool by itself.
#pragma once

#include "request.hpp"

namespace rpcrdma::server {

class Push final : public Operation {
public:
	struct Recipe {
		Pool<Push> *home;
		Connection *connection;
		u32 max_pages;
	};

	Result<> init(const Recipe &recipe);
	static u32 extra_memory(const Recipe &recipe)
	{
		return Mapping::memory_for(entries(recipe));
	}

	// Takes hold of the pages. The bytes are those of the sealed Send, whose header says where
	// the pages go.
	Result<> prepare(const ReplyPlan &plan, const XdrBuffer &reply, Message &send,
			 ConstBytes bytes);
	// Submits the Writes and the Send. Fails while the pages cannot be mapped.
	Result<> start();
	// Instead of start(), once the connection has gone.
	void abandon();

	bool emit(Batch &batch) override;
	void retire(Outcome outcome) override;

private:
	// Each placed item can cut a page at both its ends. Then come the head, the tail, and pages
	// that start off a boundary.
	static u32 entries(const Recipe &recipe) { return recipe.max_pages + 2 * max_chunks + 4; }

	Result<> hold(const ReplyPlan &plan, const XdrBuffer &reply);

	Pool<Push> *home_ = nullptr;
	Connection *connection_ = nullptr;
	Message *send_ = nullptr;
	Mapping mapping_;
	Mapping::Cursor cursor_;
	WriteWalk writes_;
};

} // namespace rpcrdma::server
