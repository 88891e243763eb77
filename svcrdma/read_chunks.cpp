// SPDX-License-Identifier: GPL-2.0-only
#include "read_chunks.hpp"

#include <rpcrdma/kernel/settings.hpp>
#include <rpcrdma/proto/compound.hpp>
#include <rpcrdma/proto/eligibility.hpp>

#include "admission.hpp"

namespace rpcrdma::server {

void ReadChunks::shrink()
{
	put_pages(pages_.span().first(std::exchange(page_count_, 0)));
	refund_pages();
}

Result<> ReadChunks::init(const Config &config, shim_effort effort)
{
	signal_ = Signal::awaited;
	return Transfer::init(config, config.max_pages, effort);
}

Result<> ReadChunks::plan(Request &request, u32 max_message)
{
	request_ = &request;
	xid_ = request.header.xid;
	return layout_.plan(request.header, max_message);
}

bool ReadChunks::allocate_pages()
{
	while (lacks_pages() && (pages_.span()[page_count_] = shim_page_alloc()))
		page_count_++;
	return !lacks_pages();
}

void ReadChunks::take_pages(SvcThread thread)
{
	thread.give_pages(pages_.span().first(pages_needed()).after(page_count_));
	page_count_ = pages_needed();
}

XdrBuffer ReadChunks::sink() const
{
	return XdrBuffer::of_pages(pages_.span().data(), layout_.sink_length());
}

void ReadChunks::pull()
{
	admission_->workers().take_step<&ReadChunks::start_or_postpone>(*this,
									layout_.sink_length());
}

void ReadChunks::start_or_postpone()
{
	admission_->reads().start_or_postpone(*this);
}

void ReadChunks::abandon()
{
	unmap_sink();
	admission_->recycle(*request_);
}

Result<> ReadChunks::start()
{
	if (const Result<> mapped = map_sink(); !mapped) {
		unmap_sink();
		return mapped;
	}
	phase_ = Phase::reading;
	reads_ = ReadWalk(layout_, request_->header.reads);
	cursor_ = Mapping::Cursor(mapping_);
	regions_ = registration_.walk();
	connection_->trace(shim_trace_svcrdma_post_read, xid_, layout_.sink_length());
	count(SHIM_COUNT_READS, request_->header.reads.size());
	channel_->sends().submit(*this);
	return Done{};
}

Result<> ReadChunks::map_sink()
{
	TRY(mapping_.add(sink(), {0, layout_.sink_length()}));
	TRY(mapping_.map(SHIM_FROM_DEVICE));
	if (channel_->limits().iwarp) {
		for (Mapping::Cursor cursor(mapping_); !cursor.done();)
			TRY(registration_.extend(channel_->regions(), cursor,
						 Access::remote_write));
	}
	return Done{};
}

void ReadChunks::unmap_sink()
{
	registration_.recycle_regions();
	mapping_.clear();
}

bool ReadChunks::emit(Batch &batch)
{
	if (phase_ == Phase::invalidating)
		return regions_.emit_invalidations(batch);
	if (!regions_.emit_registrations(batch))
		return false;
	while (!reads_.done() && batch.has_room())
		reads_.advance(add_read(batch, reads_.step()));
	return reads_.done();
}

u32 ReadChunks::add_read(Batch &batch, const ReadStep &step)
{
	if (registration_.empty()) {
		cursor_.seek(step.sink_offset);
		return batch.add_transfer(SHIM_OP_READ, step.source, cursor_,
					  channel_->queues().read_sges);
	}

	Sge local = registration_.local(step.sink_offset);
	local.length = min(local.length, step.source.length);
	batch.add(Batch::transfer(SHIM_OP_READ, step.source), local);
	return local.length;
}

IN_ONE_PIECE void ReadChunks::retire(Outcome outcome)
{
	if (outcome == Outcome::done && phase_ == Phase::reading && !registration_.empty())
		return invalidate_sink();
	if (outcome == Outcome::flushed)
		return abandon();
	admission_->on_pages_read(pages_needed());
	admission_->workers().take_step<&ReadChunks::finish>(*this, layout_.sink_length());
}

void ReadChunks::invalidate_sink()
{
	phase_ = Phase::invalidating;
	regions_ = registration_.walk();
	channel_->sends().submit(*this);
}

void ReadChunks::finish()
{
	unmap_sink();
	admission_->on_pages_unmapped();
	connection_->trace(shim_trace_svcrdma_wc_read, xid_, layout_.sink_length());
	layout_.for_each_gap(request_->header.payload,
			     [this](u32 offset, ConstBytes bytes) { sink().write(offset, bytes); });
	if (const Cause fault = find_fault(); fault != Cause::none)
		request_->refusal = request_->bad_chunk(fault);
	admission_->on_call_complete(*channel_, *request_);
}

// What could not be checked before the whole Call was here.
Cause ReadChunks::find_fault() const
{
	const XdrBuffer whole(call());
	const auto is_eligible = [&](Range item) {
		return is_eligible_argument(whole, item) ||
		       (!channel_->agreement().peer_announced && is_harmless_argument(whole, item));
	};

	if (Xid(whole.word_at(0)) != request_->header.xid)
		return Cause::malformed_message;
	if (!layout_.all_items(is_eligible)) // RFC 8166 section 6.1
		return Cause::chunks_unusable;
	if (has_write_off_a_page(whole, whole.head().length, page_size))
		return Cause::misplaced_write;
	return Cause::none;
}

shim_xdr ReadChunks::call() const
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
