// SPDX-License-Identifier: GPL-2.0-only
// The hosts that a network namespace has had connections with. Their counters outlive those
// connections. Everything here needs the JournalLock.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/memory.hpp>
#include <rpcrdma/monitor/event.hpp>
#include <rpcrdma/monitor/tally.hpp>
#include <rpcrdma/shim/sync.h>

namespace rpcrdma {

struct Departed;

struct Peer : shim_index_entry, ListNode<>, ListNode<Departed> {
	Peer(Side ours, const Address &host) : shim_index_entry{}, side(ours), address(host) {}

	void on_error(Failure failure);
	void print(Line &line) const;

	const Side side;       // this host's
	const Address address; // none for the sum of all peers
	u32 records = 0;

	Traffic traffic;
	Latencies latencies;
	u64 connects = 0;
	u64 lost_connections = 0;
	u64 failed_attempts = 0;
	u64 failed_rpcs = 0;

	Instant last_connect;
	Failure last_error;
	Instant last_error_time;
	// The oldest Call that was lost with its connection, until its resend is answered.
	std::optional<Instant> unanswered_since;
	Instant unanswered_lost_at;
};

class Peers {
public:
	// Beyond this, the one that left first is forgotten. The sums keep its counts.
	static constexpr u32 max_departed = 10'000;

	Peers();
	~Peers();

	// For a record. Without memory there is none, and only the sum counts.
	Peer *get(Side side, const Address &address);
	void put(Peer &peer);
	Peer &sum(Side side) { return side == Side::client ? servers_ : clients_; }
	// The one with the lowest number from this one on, if there is any.
	Peer *find(u32 number) const
	{
		return static_cast<Peer *>(shim_index_find(&index_, number));
	}

private:
	static constexpr u32 chain_count = 256;

	List<Peer> &chain_of(const Address &host);
	void enlist(Peer &peer);
	void forget_oldest();

	Peer servers_{Side::client, {}};
	Peer clients_{Side::server, {}};
	shim_index index_{};
	u32 last_number_ = 0;
	shim_hash_key hash_key_{};
	List<Peer> chains_[chain_count];
	List<Peer, Departed> departed_;
	u32 departed_count_ = 0;
};

} // namespace rpcrdma
