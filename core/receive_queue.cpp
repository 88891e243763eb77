// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/receive_queue.hpp>

namespace rpcrdma {

void ReceiveQueue::open(const Recipe &recipe, u32 depth)
{
	recipe_ = recipe;
	depth_ = depth;
	provided_ = 0;
	books_.with([&](Books &books) {
		check(books.owned == 0);
		books.memory_each = recipe.kind.size + recipe.buffer_size;
		books.target = 0;
		books.stopped = false;
	});
}

u32 ReceiveQueue::provide(u32 count, shim_effort effort)
{
	const u32 target = min(count, capacity()) + batch_size;

	if (provided_ < target) {
		books_.with([&](Books &books) { books.target = target; });
		provided_ += add_buffers(target - provided_, effort);
	}
	return max(provided_, batch_size) - batch_size;
}

// Returns how many it could add.
u32 ReceiveQueue::add_buffers(u32 count, shim_effort effort)
{
	List<Receive> fresh;
	u32 made = 0;

	for (; made < count; made++) {
		const Result<Receive *> receive = recipe_.kind.make();

		if (!receive)
			break;
		if (!(*receive)->buffer_.init(registry_, recipe_.buffer_size, SHIM_FROM_DEVICE,
					      effort)) {
			recipe_.kind.unmake(*receive);
			break;
		}
		fresh.push_back(**receive);
	}
	books_.with([&](Books &books) {
		books.idle.take_all(fresh);
		books.idle_count += made;
		books.owned += made;
		post_idle(books);
	});
	return made;
}

Receive &ReceiveQueue::complete(const Completion &completion)
{
	const Instant time = now();
	u32 loan = 0;
	Receive &receive = *books_.with([&](Books &books) {
		Receive *oldest = books.posted.pop_front();

		oldest->arrival_ = time;
		books.held.push_back(*oldest);
		books.bytes += completion.length;

		// Only a peer that ignores its credits gets this far.
		if (--books.posted_count == 0 && !books.stopped) {
			loan = min(batch_size - books.idle_count,
				   books.target + recipe_.overdraft - books.owned);
			post_idle(books);
		}
		return oldest;
	});

	if (loan != 0 && recipe_.overdraft != 0)
		add_buffers(loan, SHIM_QUICK);
	receive.length_ = min(completion.length, recipe_.buffer_size);
	receive.buffer_.take_from_device(receive.length_);
	receive.invalidated_.reset();
	if (completion.flags & SHIM_WC_WITH_INVALIDATE)
		receive.invalidated_ = RemoteKey(completion.invalidated_key);
	return receive;
}

void ReceiveQueue::recycle(Receive &receive)
{
	const bool kept = books_.with([&](Books &books) {
		books.held.remove(receive);
		if (books.stopped || books.owned > books.target) {
			books.owned--;
			return false;
		}
		books.idle.push_back(receive);
		if (++books.idle_count >= batch_size || books.posted_count == 0)
			post_idle(books);
		return true;
	});

	if (!kept)
		recipe_.kind.unmake(&receive);
}

// With an overdraft, there can be more buffers than the queue has entries.
void ReceiveQueue::post_idle(Books &books)
{
	while (!books.idle.empty() && books.posted_count < depth_ && !books.stopped) {
		const u32 count =
			min(min(books.idle_count, batch_size), depth_ - books.posted_count);
		ReceiveRequest requests[batch_size];
		Sge sges[batch_size];

		for (u32 i = 0; i < count; i++) {
			Receive &receive = *books.idle.pop_front();

			sges[i] = receive.buffer_.give_to_device(recipe_.buffer_size);
			requests[i] = {i + 1 < count ? &requests[i + 1] : nullptr, work_id,
				       &sges[i], 1};
			books.posted.push_back(receive);
		}
		books.idle_count -= count;
		books.posted_count += count;
		if (const Result<> posted = pair_.post(requests[0]); !posted) {
			books.stopped = true;
			lifecycle_.fail({Cause::post_failed, int(posted.error())});
		}
	}
}

ReceiveQueue::Usage ReceiveQueue::usage()
{
	return books_.with([](Books &books) {
		const Receive *oldest = books.held.front();

		return Usage{books.owned - books.posted_count - books.idle_count,
			     oldest ? std::optional(oldest->arrival_) : std::nullopt, books.bytes,
			     u64(books.owned) * books.memory_each};
	});
}

void ReceiveQueue::stop()
{
	books_.with([](Books &books) { books.stopped = true; });
}

void ReceiveQueue::flush()
{
	List<Receive> left;

	books_.with([&](Books &books) {
		left.take_all(books.posted);
		left.take_all(books.idle);
		books.owned -= books.posted_count + books.idle_count;
		books.posted_count = books.idle_count = 0;
	});
	while (Receive *receive = left.pop_front())
		recipe_.kind.unmake(receive);
}

} // namespace rpcrdma
