// SPDX-License-Identifier: GPL-2.0-only
// Bounds the memory that all connections of this host's server hold together. Each use has a share
// of its own, so that none can starve another.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/memory/pool.hpp>
#include <rpcrdma/monitor/line.hpp>

namespace rpcrdma::server {

class TransferAccount;

// Its amounts are in KiB.
class Share {
public:
	// It has so many twelfths of the budget, and never more than the most.
	Share(const char *name, u32 twelfths, u32 most = ~0U)
		: name_(name), twelfths_(twelfths), most_(most)
	{
	}

	// It follows the sysctl at once.
	u32 limit() const;
	u32 used() const { return used_.read(); }
	// Whether what a Call has needed may be kept for the next. That takes at most half of the
	// share, so nobody waits for memory that is idle.
	bool has_room_for_caches() const { return used() <= limit() / 2; }

	bool is_barely_used() const { return used() < limit() / 16; }
	bool is_nearly_used_up() const { return used() > limit() / 8 * 7; }

	// Fails if that would bring the use above the ceiling.
	bool take(u32 amount, u32 ceiling);
	void give_back(u32 amount) { used_.subtract(amount); }
	void count_shortage() { shortages_.add(1); }

	void print(Line &line, u32 waiting) const;

private:
	const char *name_;
	u32 twelfths_;
	u32 most_;
	Atomic used_;
	Atomic shortages_;
};

struct TransferWaiters {
	static constexpr char lock_name[] = "rpcrdma_budget";

	List<TransferAccount> accounts;
	u32 count = 0;
	u32 ever_served = 0;
};

struct Budget {
	// There is one, for the life of the module.
	static Budget &of_host();

	// What a connection holds when it is idle.
	Share connections{"connections", 8};
	// What stays when a client falls silent: further posted Receives, which cannot be taken
	// back, and on iWARP further regions, each of which has cost a firmware command.
	Share credits{"credits", 1};
	// Further buffers for Calls in progress, and the chunks of connections that need little.
	Share messages{"messages", 1};
	// Other chunks. A GiB is milliseconds of the fastest link; more would only wait for nfsd.
	Share transfers{"transfers", 2, KiB *KiB};
	Locked<TransferWaiters> waiters;
};

constexpr u32 in_kib(u64 bytes)
{
	return u32((bytes + KiB - 1) / KiB);
}

// One connection's part of a share that nobody waits for. What is left of it goes back at its end.
class Charge final : public Allowance, Pinned {
public:
	explicit Charge(Share &share) : share_(share) {}
	~Charge() { share_.give_back(held_.read()); }

	// The second half of the share is kept for connections that hold little.
	bool spend(u64 bytes) override;
	bool stays_modest_with(u64 bytes) const;
	// This one may use all of it.
	bool spend_freely(u64 bytes) { return spend_up_to(bytes, share_.limit()); }
	void refund(u64 bytes) override;

	u64 bytes() const { return u64(held_.read()) * KiB; }

private:
	bool spend_up_to(u64 bytes, u32 ceiling);

	Share &share_;
	Atomic held_;
};

} // namespace rpcrdma::server
