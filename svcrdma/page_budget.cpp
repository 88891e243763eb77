// SPDX-License-Identifier: GPL-2.0-only
#include "page_budget.hpp"

#include <rpcrdma/kernel/check.hpp>
#include <rpcrdma/shim/svc.h>

namespace rpcrdma::server {
namespace {

constexpr u32 share_of_ram = 16;
// Milliseconds of the fastest link. Any more would only wait for nfsd.
constexpr u64 largest_budget = u64(1024) * MiB;

constinit PageBudget *budget = nullptr;

} // namespace

Result<> PageBudget::create()
{
	budget = TRY(make<PageBudget>()).leak();
	budget->limit_ = u32(min(shim_ram_bytes() / share_of_ram, largest_budget) / page_size);
	return Done{};
}

void PageBudget::destroy()
{
	check(budget->used_.read() == 0);
	unmake(std::exchange(budget, nullptr));
}

bool PageBudget::may_keep_idle_pages()
{
	return budget->used_.read() <= budget->limit_ / 2;
}

u32 PageBudget::share_of_one_client()
{
	return budget->limit_ / 8;
}

// Beside the idle pages there is always room for one Call, however small the host.
bool PageBudget::has_room_for(u32 pages) const
{
	const u32 used = used_.read();

	return used + pages <= limit_ || used <= limit_ / 2;
}

void PageBudget::serve_waiting(Waiters &waiters)
{
	while (!waiters.accounts.empty() &&
	       has_room_for(waiters.accounts.front()->awaited_.get(waiters))) {
		Account &account = *waiters.accounts.pop_front();

		used_.add(account.awaited_.get(waiters));
		account.granted_.get(waiters) = std::exchange(account.awaited_.get(waiters), 0);
		account.on_granted();
	}
}

// It is asked for the same pages until it has given them.
bool PageBudget::Account::charge(u32 pages)
{
	return budget->waiters_.with([&](Waiters &waiters) {
		if (granted_.get(waiters) != 0) {
			charged_.add(std::exchange(granted_.get(waiters), 0));
			return true;
		}
		if (waiters.accounts.empty() && budget->has_room_for(pages)) {
			budget->used_.add(pages);
			charged_.add(pages);
			return true;
		}
		if (std::exchange(awaited_.get(waiters), pages) == 0)
			waiters.accounts.push_back(*this);
		return false;
	});
}

void PageBudget::Account::refund(u32 pages)
{
	budget->waiters_.with([&](Waiters &waiters) {
		charged_.subtract(pages);
		budget->used_.subtract(pages);
		budget->serve_waiting(waiters);
	});
}

void PageBudget::Account::close()
{
	budget->waiters_.with([&](Waiters &waiters) {
		if (std::exchange(awaited_.get(waiters), 0) != 0)
			waiters.accounts.remove(*this);
		budget->used_.subtract(std::exchange(granted_.get(waiters), 0));
		budget->serve_waiting(waiters);
	});
}

} // namespace rpcrdma::server

int rpcrdma_page_budget_init()
{
	return to_errno(rpcrdma::server::PageBudget::create());
}

void rpcrdma_page_budget_exit()
{
	rpcrdma::server::PageBudget::destroy();
}
