// SPDX-License-Identifier: GPL-2.0-only
#include "grantor.hpp"

#include "backchannel.hpp"

namespace rpcrdma::server {
namespace {

// Before any load, and whatever the budget says.
constexpr u32 least_credits = 4;
// A full window has more, so that it can post in batches and still grant the most.
constexpr u32 batching_headroom = 2 * ReceiveQueue::batch_size;

// More than a mount makes. The count halves with each tick.
constexpr u32 calls_of_a_busy_client = 48;
constexpr u32 calm_ticks_to_narrow = 10;

// The in-tree client reuses the credit of an RPC that it has cancelled. A Send that finds no
// Receive is retried, except on iWARP.
u32 spares_for(bool iwarp)
{
	return Backchannel::slots + (iwarp ? 4 : 0);
}

} // namespace

QueueNeeds Grantor::queue_needs(u32 most_credits)
{
	return {most_credits + spares_for(false) + batching_headroom, 1 + spares_for(true), true};
}

u32 Grantor::idle_buffers(bool iwarp)
{
	return least_credits + spares_for(iwarp);
}

u32 Grantor::cost_of_buffer(u32 size)
{
	return in_kib(std::bit_ceil(size) + std::bit_ceil(sizeof(Request))) * KiB;
}

SetupResult<> Grantor::open(Channel &channel, u32 most_credits, bool peer_announced)
{
	receives_ = &channel.receives();
	buffer_cost_ = cost_of_buffer(receives_->buffer_size());
	spares_ = spares_for(channel.limits().iwarp);
	// So a client that cancels all its Calls still finds Receives for as many new ones.
	grants_only_the_window_ = channel.limits().iwarp;
	most_ = min(most_credits, receives_->depth() - spares_);
	least_ = min(least_credits, most_);
	latest_.write(least_);
	promised_ = least_;
	set_window(least_);
	if (receives_->add_buffers(ceiling_of(least_), SHIM_PATIENT) < ceiling_of(least_))
		return Failure{Cause::no_resources, int(Errno::no_memory)};

	// libevpl ignores grants, and illumos does until the first. Neither sends private data.
	stays_wide_ = !peer_announced;
	while (stays_wide_ && window_.read() < most_ && widen())
		replenish(receives_->usage(), SHIM_PATIENT);
	return Done{};
}

// No grant is more than twice the last, since a client may post its Receives late.
CreditSource::Grant Grantor::next_grant()
{
	const int backed = int(receives_->offered() - spares_ - ++replies_);
	const u32 most = min(grants_only_the_window_ ? window_.read() : most_, 2 * latest_.read());
	const u32 credits = min(u32(max(backed, 1)), most);

	latest_.write(credits);
	return {Credits(credits), replies_ == calls_.read(), needs_a_pause(credits)};
}

// The in-tree client reuses the credits of RPCs that it has cancelled. But it has Receives only for
// its grant, and allows no retry. So when it has overdrawn, it gets time to post more.
bool Grantor::needs_a_pause(u32 credits)
{
	const int left = int(promised_ - replies_);

	if (int(calls_.read() - promised_) <= 0 || stays_wide_) [[likely]] {
		promised_ = replies_ + u32(max(left, int(credits)));
		return false;
	}
	if (left > 0)
		return false;
	promised_ = replies_ + credits;
	connection_.poll_later();
	return true;
}

u32 Grantor::ceiling_of(u32 window) const
{
	return window == most_ && window != least_ ? receives_->depth() : window + spares_;
}

void Grantor::set_window(u32 window)
{
	window_.write(window);
	receives_->keep_posted(window + spares_, ceiling_of(window));
}

void Grantor::follow_load()
{
	const ReceiveQueue::Usage usage = receives_->usage();
	const bool is_busy =
		earlier_calls_ + calls_.read() - calls_at_tick_ >= calls_of_a_busy_client;

	if (window_.read() < most_ && (is_busy || usage.held >= window_.read()) && widen())
		replenish(usage, SHIM_PATIENT);
	else if (receives_->has_run_low())
		replenish(usage, SHIM_QUICK);
}

bool Grantor::widen()
{
	const u32 wider = min(2 * window_.read(), most_);
	const u32 beyond_least = max(ceiling_of(wider) - ceiling_of(least_), paid_as_credits_);

	if (!was_denied_ && beyond_least > paid_as_credits_)
		was_denied_ = !credits_.spend(u64(beyond_least - paid_as_credits_) * buffer_cost_);
	if (was_denied_)
		return false;
	paid_as_credits_ = beyond_least;
	calm_ticks_ = 0;
	set_window(wider);
	return true;
}

// A lone Call is not replaced: its own buffer comes back before its Reply.
void Grantor::replenish(const ReceiveQueue::Usage &usage, shim_effort effort)
{
	const u32 paid = ceiling_of(least_) + paid_as_credits_ + paid_as_messages_;
	u32 wanted = min(ceiling_of(window_.read()) + (usage.held > 1 ? usage.held : 0),
			 receives_->depth() + most_);

	if (wanted > paid && messages_.spend(u64(wanted - paid) * buffer_cost_))
		paid_as_messages_ += wanted - paid;
	else
		wanted = min(wanted, paid);
	receives_->add_buffers(max(wanted, usage.owned) - usage.owned, effort);
}

void Grantor::on_tick()
{
	const ReceiveQueue::Usage usage = receives_->usage();
	const u32 calls = calls_.read() - std::exchange(calls_at_tick_, calls_.read());
	const bool is_busy =
		earlier_calls_ + calls >= calls_of_a_busy_client || usage.held >= least_;

	earlier_calls_ = min(earlier_calls_ + calls, 2 * calls_of_a_busy_client) / 2;
	was_denied_ = false;
	calm_ticks_ = is_busy ? 0 : calm_ticks_ + 1;
	if ((calls == 0 && usage.held == 0) || calm_ticks_ >= calm_ticks_to_narrow) {
		earlier_calls_ = calm_ticks_ = 0;
		if (!stays_wide_)
			set_window(least_);
		shed();
	} else if (usage.posted < window_.read() + spares_) {
		replenish(usage, SHIM_QUICK);
	}
}

// Other threads only ever post up to the ceiling, and free no buffer.
void Grantor::shed()
{
	const u32 least = ceiling_of(least_);
	const u32 ceiling = ceiling_of(window_.read());

	receives_->free_idle_beyond(ceiling);

	const ReceiveQueue::Usage usage = receives_->usage();
	const u32 owned = max(usage.owned, least) - least;
	const u32 may_stay_posted = max(ceiling, usage.posted) - least;
	const u32 as_messages =
		min(max(owned, may_stay_posted) - min(may_stay_posted, paid_as_credits_),
		    paid_as_messages_);
	const u32 as_credits = min(max(owned, may_stay_posted) - as_messages, paid_as_credits_);

	messages_.refund(u64(std::exchange(paid_as_messages_, as_messages) - as_messages) *
			 buffer_cost_);
	credits_.refund(u64(std::exchange(paid_as_credits_, as_credits) - as_credits) *
			buffer_cost_);
}

} // namespace rpcrdma::server
