// SPDX-License-Identifier: GPL-2.0-only
#include "pull.hpp"

#include <rpcrdma/kernel/report.hpp>

#include "server.hpp"

namespace rpcrdma::server {

void Pull::shed()
{
	for (Page *page : pages_.span().first(std::exchange(page_count_, 0)))
		put_page(page);
	if (pages_paid_for_ != 0)
		account_->refund(std::exchange(pages_paid_for_, 0));
}

Result<> Pull::init(const Recipe &recipe)
{
	server_ = recipe.server;
	connection_ = recipe.connection;
	account_ = recipe.account;
	awaited_ = true;
	TRY(pages_.allocate(recipe.max_pages));
	return mapping_.init(recipe.max_pages);
}

u32 Pull::extra_memory(const Recipe &recipe)
{
	return recipe.max_pages * sizeof(Page *) + Mapping::memory_for(recipe.max_pages);
}

void Pull::plan(Request &request, const ReadLayout &layout)
{
	request_ = &request;
	layout_ = layout;
	xid_ = request.header.xid;
}

Result<> Pull::pay_for_pages()
{
	if (pages_needed() > pages_paid_for_ && !account_->charge(pages_needed() - pages_paid_for_))
		return Errno::again;
	pages_paid_for_ = max(pages_paid_for_, pages_needed());
	return Done{};
}

void Pull::take_pages(SvcThread thread)
{
	thread.give_pages(pages_.span().first(pages_needed()).after(page_count_));
	page_count_ = pages_needed();
}

XdrBuffer Pull::sink() const
{
	return XdrBuffer::of_pages(pages_.span().data(), layout_.sink_length());
}

Result<> Pull::start()
{
	if (const Result<> exposed = expose_sink(); !exposed) {
		reclaim_sink();
		return exposed;
	}
	phase_ = Phase::reading;
	reads_ = ReadWalk(layout_, request_->header.reads);
	cursor_ = Mapping::Cursor(mapping_);
	regions_ = registration_.walk();
	connection_->trace(shim_trace_svcrdma_post_read, xid_, layout_.sink_length());
	count(SHIM_COUNT_READS, request_->header.reads.size());
	connection_->sends().submit(*this);
	return Done{};
}

Result<> Pull::expose_sink()
{
	const Device &device = connection_->device();

	TRY(mapping_.add(sink(), {0, layout_.sink_length()}));
	TRY(mapping_.map(device, SHIM_FROM_DEVICE));
	if (device.limits().iwarp) {
		for (Mapping::Cursor cursor(mapping_); !cursor.done();)
			TRY(registration_.extend(connection_->regions(), cursor,
						 Access::remote_write));
	}
	return Done{};
}

void Pull::reclaim_sink()
{
	registration_.release(connection_->regions());
	mapping_.clear();
}

bool Pull::emit(Batch &batch)
{
	if (phase_ == Phase::invalidating)
		return regions_.emit_invalidations(batch);
	if (!regions_.emit_registrations(batch))
		return false;
	while (!reads_.done() && batch.has_room())
		reads_.advance(add_read(batch, reads_.step()));
	return reads_.done();
}

u32 Pull::add_read(Batch &batch, const ReadStep &step)
{
	if (registration_.empty()) {
		cursor_.seek(step.sink_offset);
		return batch.add_transfer(SHIM_OP_READ, step.source, cursor_,
					  connection_->queues().read_sges);
	}

	Sge local = registration_.local(step.sink_offset);
	local.length = min(local.length, step.source.length);
	batch.add(Batch::transfer(SHIM_OP_READ, step.source), local);
	return local.length;
}

void Pull::retire(Outcome outcome)
{
	if (outcome == Outcome::done && phase_ == Phase::reading && !registration_.empty()) {
		phase_ = Phase::invalidating;
		regions_ = registration_.walk();
		return connection_->sends().submit(*this);
	}

	reclaim_sink();
	if (outcome == Outcome::flushed)
		return server_->release(*request_);
	connection_->trace(shim_trace_svcrdma_wc_read, xid_, layout_.sink_length());
	layout_.for_each_gap(request_->header.payload,
			     [this](u32 offset, ConstBytes bytes) { sink().write(offset, bytes); });
	server_->on_pulled(*request_);
}

shim_xdr Pull::call() const
{
	const Span<Page *> pages = pages_.span();
	const u32 length = layout_.sink_length();
	shim_xdr call{};

	if (request_->header.procedure == Procedure::no_message) {
		call.head = page_bytes(pages[0]).data();
		call.head_length = min(length, page_size);
		call.pages = pages.after(1).data();
		call.page_length = length - call.head_length;
		return call;
	}

	const Bytes head = request_->payload().slice(layout_.inline_head());
	call.head = head.data();
	call.head_length = head.size();
	call.pages = pages.data();
	call.page_length = length;
	return call;
}

} // namespace rpcrdma::server
