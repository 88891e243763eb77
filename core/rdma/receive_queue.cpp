// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/receive_queue.hpp>

namespace rpcrdma {

void ReceiveQueue::open(const Config &config, u32 depth)
{
	config_ = config;
	depth_ = depth;
	buffers_.with([&](ReceiveBuffers &buffers) {
		buffers.memory_each = config.kind.size + config.buffer_size;
		buffers.ceiling = depth;
		buffers.stopped = false;
	});
}

u32 ReceiveQueue::provide(u32 count, shim_effort effort)
{
	const u32 target = min(count, capacity()) + batch_size;

	if (provided_ < target)
		provided_ += add_buffers(target - provided_, effort);
	return max(provided_, batch_size) - batch_size;
}

void ReceiveQueue::keep_posted(u32 low_water, u32 ceiling)
{
	buffers_.with([&](ReceiveBuffers &buffers) {
		buffers.low_water = low_water;
		buffers.ceiling = min(ceiling, depth_);
	});
}

u32 ReceiveQueue::add_buffers(u32 count, shim_effort effort)
{
	List<Receive> fresh;
	u32 made = 0;

	for (; made < count; made++) {
		const Result<Receive *> receive = config_.kind.make(effort);

		if (!receive)
			break;
		if (!(*receive)->buffer_.init(registry_, config_.buffer_size, SHIM_FROM_DEVICE,
					      effort)) {
			config_.kind.unmake(*receive);
			break;
		}
		(*receive)->queue_ = this;
		fresh.push_back(**receive);
	}
	buffers_.with([&](ReceiveBuffers &buffers) {
		buffers.idle.take_all(fresh);
		buffers.idle_count += made;
		buffers.owned += made;
		post_idle(buffers, buffers.postable());
	});
	has_run_low_ = false;
	return made;
}

void ReceiveQueue::free_idle_beyond(u32 owned)
{
	const auto take_surplus = [owned](ReceiveBuffers &buffers) {
		Receive *receive = buffers.owned > owned ? buffers.idle.pop_front() : nullptr;

		buffers.idle_count -= receive ? 1 : 0;
		buffers.owned -= receive ? 1 : 0;
		return receive;
	};

	while (Receive *receive = buffers_.with(take_surplus))
		config_.kind.unmake(receive);
}

void ReceiveQueue::complete(Span<const Completion> successes, Instant time, List<Receive> &arrived)
{
	buffers_.with([&](ReceiveBuffers &buffers) {
		auto next = buffers.posted.begin();

		for (const Completion &completion : successes) {
			Receive &receive = *next;

			++next;
			receive.arrival_.get(buffers) = time;
			receive.length_ = min(completion.length, config_.buffer_size);
			receive.invalidated_.reset();
			if (completion.flags & SHIM_WC_WITH_INVALIDATE)
				receive.invalidated_ = RemoteKey(completion.invalidated_key);
			buffers.held.push_back(receive);
			buffers.bytes += completion.length;
		}
		arrived.take_until(buffers.posted, next);
		buffers.posted_count -= successes.size();
		if (buffers.posted_count < buffers.low_water) {
			has_run_low_ = true;
			// Only a peer that ignores its credits gets this far.
			if (buffers.posted_count == 0)
				post_idle(buffers, buffers.postable());
		}
	});
	for (Receive &receive : arrived)
		receive.buffer_.take_from_device(receive.length_);
}

void ReceiveQueue::recycle(Receive &receive)
{
	const bool kept = buffers_.with([&](ReceiveBuffers &buffers) {
		buffers.held.remove(receive);
		if (buffers.stopped) {
			buffers.owned--;
			return false;
		}
		buffers.idle.push_back(receive);
		buffers.idle_count++;
		if (buffers.postable() >= batch_size || buffers.posted_count < buffers.low_water)
			post_idle(buffers, buffers.postable());
		return true;
	});

	if (!kept)
		config_.kind.unmake(&receive);
}

// It may be one that a grant has promised, so the ceiling does not hold.
void ReceiveQueue::repost(Receive &receive)
{
	buffers_.with([&](ReceiveBuffers &buffers) {
		buffers.held.remove(receive);
		buffers.idle.push_back(receive);
		buffers.idle_count++;
		buffers.offered--;
		post_idle(buffers, buffers.posted_count < depth_ ? 1 : 0);
	});
}

void ReceiveQueue::post_idle(ReceiveBuffers &buffers, u32 total)
{
	for (u32 count = 0; total != 0 && !buffers.stopped; total -= count) {
		ReceiveRequest requests[batch_size];
		Sge sges[batch_size];

		count = min(total, batch_size);
		for (u32 i = 0; i < count; i++) {
			Receive &receive = *buffers.idle.pop_front();

			sges[i] = receive.buffer_.give_to_device(config_.buffer_size);
			requests[i] = {i + 1 < count ? &requests[i + 1] : nullptr, work_id,
				       &sges[i], 1};
			buffers.posted.push_back(receive);
		}
		buffers.idle_count -= count;
		buffers.posted_count += count;
		if (const Result<> posted = pair_.post(requests[0]); !posted) {
			buffers.stopped = true;
			return lifecycle_.fail({Cause::post_failed, int(posted.error())});
		}
		buffers.offered += count;
	}
	offered_.write(buffers.offered);
}

ReceiveQueue::Usage ReceiveQueue::usage() const
{
	return buffers_.with([](const ReceiveBuffers &buffers) {
		const Receive *oldest = buffers.held.front();

		return Usage{buffers.owned,
			     buffers.posted_count,
			     buffers.held_count(),
			     oldest ? std::optional(oldest->arrival_.get(buffers)) : std::nullopt,
			     buffers.bytes,
			     u64(buffers.owned) * buffers.memory_each};
	});
}

void ReceiveQueue::stop()
{
	buffers_.with([](ReceiveBuffers &buffers) { buffers.stopped = true; });
}

void ReceiveQueue::flush()
{
	List<Receive> left;

	buffers_.with([&](ReceiveBuffers &buffers) {
		left.take_all(buffers.posted);
		left.take_all(buffers.idle);
		buffers.owned -= buffers.posted_count + buffers.idle_count;
		buffers.posted_count = buffers.idle_count = 0;
	});
	while (Receive *receive = left.pop_front())
		config_.kind.unmake(receive);
}

} // namespace rpcrdma
