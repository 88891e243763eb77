// SPDX-License-Identifier: GPL-2.0-only
// The clock of one attempt, which bounds each wait on the peer.
#pragma once

#include <rpcrdma/rdma/handshake.hpp>
#include <rpcrdma/rdma/poller.hpp>
#include <rpcrdma/rdma/probe.hpp>

namespace rpcrdma {

class Watchdog;

// After a rest there is no tick until Watchdog::wake().
enum class Pace : u8 { go_on, rest };

// What a role does as time passes. All may sleep.
class TickHandler {
public:
	// Twice a second while the setup waits.
	virtual void on_setup_tick() {}
	// Once the connection is established: every second, and every ten seconds.
	virtual Pace on_tick(Watchdog &watchdog, bool has_heard_from_peer) = 0;
	virtual void trim_pools() = 0;

protected:
	~TickHandler() = default;
};

class Watchdog {
public:
	Watchdog(Handshake &handshake, Channel &channel, Poller &poller, TickHandler &handler,
		 Lifecycle &lifecycle, Gate &gate);

	// After each step of the setup.
	void arm() { tick_.queue(setup_tick_interval); }
	// Before the gate opens.
	void on_established(bool peer_takes_probes);
	// With a Pass.
	void wake() { tick_.queue(tick_interval); }
	// Sleeps.
	void cancel() { tick_.cancel(); }

	// Makes the device find out whether the peer is still there, if neither a message nor a
	// probe has passed for this long. For on_tick() only.
	void probe_if_quiet_for(Duration limit);
	bool may_probe() const { return may_probe_; }
	// Fails the connection if a completion has been due for this long. For on_tick() only.
	void require_progress_within(Duration limit);

	// With a Pass. It tells a dead fabric from a slow peer.
	void print(Line &line) const;

private:
	static constexpr Duration tick_interval = seconds(1);
	static constexpr Duration setup_tick_interval = milliseconds(500);

	void tick();
	void watch_setup();

	Handshake &handshake_;
	Channel &channel_;
	Poller &poller_;
	TickHandler &handler_;
	Lifecycle &lifecycle_;
	Gate &gate_;
	Work tick_;
	Probe probe_;
	bool may_probe_ = false;
	Instant last_heard_;
	Instant last_progress_;
	Instant last_trim_;
	Published last_sign_of_life_; // the low bits of the clock
	Published round_trip_us_;
};

} // namespace rpcrdma
