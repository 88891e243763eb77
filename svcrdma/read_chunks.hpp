// SPDX-License-Identifier: GPL-2.0-only
// The RDMA Reads of one Call, and the pages that they fill. nfsd works on those pages directly.
// If the budget allows, they stay until the connection has had no such Call for a while.
#pragma once

#include <rpcrdma/kernel/svc.hpp>
#include <rpcrdma/proto/read_layout.hpp>

#include "transfer.hpp"

namespace rpcrdma::server {

struct Request;

class ReadChunks final : public Transfer, public PoolItem<ReadChunks> {
public:
	~ReadChunks() { shrink(); }
	Result<> init(const Config &config, shim_effort effort);
	static u32 extra_memory(const Config &config) { return config.memory(config.max_pages); }
	void lend_to(const Config &config) { serve(config, config.max_pages); }

	Result<> plan(Request &request, u32 max_message);
	u32 pages_needed() const { return divide_up(layout_.sink_length(), page_size); }
	bool lacks_pages() const { return page_count_ < pages_needed(); }
	// As far as that needs no waiting. Returns true if none is lacking then.
	OUT_OF_LINE bool allocate_pages();
	void take_pages(SvcThread thread);
	void shrink();

	// From the poll. Leads to Admission::on_call_complete(), unless the connection fails first.
	void pull();
	Result<> start() override;
	RARE void abandon() override;

	// The whole Call, once it has been pulled.
	shim_xdr call() const;

	bool emit(Batch &batch) override;
	void retire(Outcome outcome) override;

private:
	enum class Phase : u8 { reading, invalidating };

	XdrBuffer sink() const;
	Result<> map_sink();
	void unmap_sink();
	u32 add_read(Batch &batch, const ReadStep &step);
	OUT_OF_LINE void start_or_postpone();
	OUT_OF_LINE void invalidate_sink();
	OUT_OF_LINE void finish();
	Cause find_fault() const;

	// Of the pages. They are the request's owner's, or an nfsd thread's while
	// Dispatcher::ask_for_pages() is unanswered.
	u32 page_count_ = 0;

	Request *request_ = nullptr;
	ReadLayout layout_;
	Phase phase_ = Phase::reading;
	ReadWalk reads_;
	// On iWARP the response to a Read is a remote write, and needs registered memory.
	Registration registration_;
	Registration::Walk regions_;
};

} // namespace rpcrdma::server
