// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/watchdog.hpp>

namespace rpcrdma {

constexpr Duration trim_interval = seconds(10);
// Far beyond the device's retries. It catches a peer that asks us to retry without end.
constexpr Duration progress_timeout = seconds(30);

Watchdog::Watchdog(Handshake &handshake, Channel &channel, Poller &poller, TickHandler &handler,
		   Lifecycle &lifecycle, Gate &gate)
	: handshake_(handshake), channel_(channel), poller_(poller), handler_(handler),
	  lifecycle_(lifecycle), gate_(gate)
{
	tick_.bind<&Watchdog::tick>(*this, SHIM_WQ_COMPLETION, "rpcrdma_tick");
}

// An iWARP device leaves a vanished peer to TCP, and completes a Write without an acknowledgement.
void Watchdog::on_established(bool peer_takes_probes)
{
	may_probe_ = peer_takes_probes && !channel_.limits().iwarp;
	last_heard_ = last_progress_ = last_trim_ = now();
	last_sign_of_life_.write(u32(last_heard_.ms));
}

void Watchdog::tick()
{
	const Gate::Pass pass(gate_);
	const Instant time = now();

	if (!pass)
		return watch_setup();

	if (!channel_.sends().made_no_progress())
		last_progress_ = time;
	require_progress_within(progress_timeout);

	const bool has_heard = poller_.has_heard_from_peer();
	if (has_heard)
		last_heard_ = time;

	const std::optional<u32> round_trip = probe_.take_round_trip_us();
	if (round_trip)
		round_trip_us_.write(*round_trip);
	if (has_heard || round_trip)
		last_sign_of_life_.write(u32(time.ms));
	if (handler_.on_tick(*this, has_heard) == Pace::rest)
		return;

	// An allocation that failed may succeed by now. And hns flushes the Receives only once the
	// error of a Send has been polled.
	poller_.poll_soon();
	if (time.since(last_trim_) >= trim_interval) {
		last_trim_ = time;
		// Regions stay: qedr uses one until a completion has passed its last registration.
		channel_.send_buffers().trim();
		handler_.trim_pools();
	}
	tick_.queue(tick_interval);
}

void Watchdog::require_progress_within(Duration limit)
{
	if (now().since(last_progress_) >= limit)
		lifecycle_.fail({Cause::send_queue_stuck});
}

void Watchdog::watch_setup()
{
	const Duration left = lifecycle_.enforce_deadline().value_or(setup_tick_interval);
	const Lifecycle::Phase phase = lifecycle_.phase();

	if (phase.state == ConnectionState::closing)
		return;
	handshake_.report_silence(phase);
	handler_.on_setup_tick();
	tick_.queue(min(left, setup_tick_interval));
}

void Watchdog::probe_if_quiet_for(Duration limit)
{
	const Instant time = now();

	if (time.since(last_heard_) < limit)
		return;
	last_heard_ = time;
	if (may_probe_)
		probe_.send(channel_);
}

void Watchdog::print(Line &line) const
{
	const u32 last_sign = last_sign_of_life_.read();

	line.field("probes", u32(may_probe_)).field("quiet_ms", u32(now().ms) - last_sign);
	line.field("round_trip_us", round_trip_us_.read());
}

} // namespace rpcrdma
