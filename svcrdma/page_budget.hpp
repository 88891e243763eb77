// SPDX-License-Identifier: GPL-2.0-only
// Bounds the pages that all connections together hold for Read chunks. Without it, a disk that is
// slower than the network would have the server read in every WRITE that its credits allow.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/lock.hpp>

namespace rpcrdma::server {

class PageBudget {
	struct Waiters;

public:
	// One connection's part.
	class Account : public ListNode<> {
	public:
		// Returns false if the pages have to be waited for. The connections that wait take
		// turns, and on_granted() says when to ask again. For the poll only.
		bool charge(u32 pages);
		void refund(u32 pages);
		// Stops waiting, for good.
		void close();
		u32 pages() const { return charged_.read(); }

	protected:
		~Account() = default;

	private:
		friend class PageBudget;

		// Runs under the budget's lock.
		virtual void on_granted() = 0;

		Atomic charged_;
		GuardedBy<u32, Waiters> awaited_;
		GuardedBy<u32, Waiters> granted_;
	};

	// For the life of the module.
	static Result<> create();
	static void destroy();

	// Whether a connection may keep pages for its next Call. Those take at most half of the
	// budget, so nobody ever waits for pages that are idle.
	static bool may_keep_idle_pages();
	// The most pages that may wait for one client's data, so that a slow one holds up no other.
	static u32 share_of_one_client();

private:
	struct Waiters {
		static constexpr char lock_name[] = "rpcrdma_budget";

		List<Account> accounts;
	};

	bool has_room_for(u32 pages) const;
	void serve_waiting(Waiters &waiters);

	u32 limit_ = 0;
	Atomic used_; // changes only under the lock
	Locked<Waiters> waiters_;
};

} // namespace rpcrdma::server
