// SPDX-License-Identifier: GPL-2.0-only
#include "page_budget.hpp"

#include <rpcrdma/kernel/check.hpp>

namespace rpcrdma::server {
namespace {

constexpr u32 share_of_ram = 16;
// Milliseconds of the fastest link. Any more would only wait for nfsd.
constexpr u64 largest_budget = u64(1024) * MiB;

constinit PageBudget *budget = nullptr;

} // namespace

Result<> PageBudget::create()
{
	budget = TRY(make<PageBudget>());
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

void PageBudget::serve_waiting(Ledger &ledger)
{
	while (!ledger.waiting.empty() && has_room_for(ledger.waiting.front()->awaited_)) {
		Account &account = *ledger.waiting.pop_front();

		used_.add(account.awaited_);
		account.granted_ = std::exchange(account.awaited_, 0);
		account.on_granted();
	}
}

// It is asked for the same pages until it has given them.
bool PageBudget::Account::charge(u32 pages)
{
	return budget->ledger_.with([&](Ledger &ledger) {
		if (granted_ != 0) {
			charged_.add(std::exchange(granted_, 0));
			return true;
		}
		if (ledger.waiting.empty() && budget->has_room_for(pages)) {
			budget->used_.add(pages);
			charged_.add(pages);
			return true;
		}
		if (std::exchange(awaited_, pages) == 0)
			ledger.waiting.push_back(*this);
		return false;
	});
}

void PageBudget::Account::refund(u32 pages)
{
	budget->ledger_.with([&](Ledger &ledger) {
		charged_.subtract(pages);
		budget->used_.subtract(pages);
		budget->serve_waiting(ledger);
	});
}

void PageBudget::Account::close()
{
	budget->ledger_.with([&](Ledger &ledger) {
		if (std::exchange(awaited_, 0) != 0)
			ledger.waiting.remove(*this);
		budget->used_.subtract(std::exchange(granted_, 0));
		budget->serve_waiting(ledger);
	});
}

} // namespace rpcrdma::server
