// SPDX-License-Identifier: GPL-2.0-only
#include "chunk_supply.hpp"

namespace rpcrdma::server {
namespace {

constexpr u32 spares_of_each_kind = 2;

bool has_reply_chunks(const Header &call)
{
	return !call.writes.empty() || call.reply;
}

// A Long Call without any gets its refusal from the plan.
bool has_call_chunks(const Header &call)
{
	return !call.reads.empty() || call.procedure == Procedure::no_message;
}

// A Reply holds nfsd's pages until they are written, and may start within one.
u32 pages_of_reply(u32 length)
{
	return divide_up(length, page_size) + 1;
}

} // namespace

Result<> SpareChunks::open(u32 max_message)
{
	const Transfer::Config config = {divide_up(max_message, page_size)};

	TRY(reads.open(config, spares_of_each_kind, spares_of_each_kind));
	return writes.open(config, spares_of_each_kind, spares_of_each_kind);
}

// Without a reserve, opening cannot fail.
void ChunkSupply::open(Admission &admission, Channel &channel, u32 credits, u32 max_message)
{
	max_message_ = max_message;
	config_ = {divide_up(max_message, page_size), &admission, &connection_, &channel,
		   &account_};
	check(reads_.open(config_, 0, credits, &account_) &&
	      writes_.open(config_, 0, 2 * credits, &account_));
}

void ChunkSupply::close()
{
	account_.close();
	reads_.close();
	writes_.close();
}

Result<> ChunkSupply::equip(Request &request, Patience patience)
{
	if ((patience == Patience::none || !account_.is_in_line()) && try_to_equip(request, false))
		[[likely]]
		return Done{};
	return pay_and_equip(request, patience);
}

Result<> ChunkSupply::pay_and_equip(Request &request, Patience patience)
{
	unequip(request);
	// The connection's own Calls will return some.
	if ((patience == Patience::none || !account_.is_in_line()) &&
	    ((has_call_chunks(request.header) && reads_.is_exhausted()) ||
	     (has_reply_chunks(request.header) && writes_.is_exhausted())))
		return Errno::no_memory;

	const TransferAccount::Need need = need_of(request);
	if (!(patience == Patience::none ? account_.withdraw_at_once(need)
					 : account_.withdraw_in_turn(need))) {
		shed();
		return Errno::again;
	}

	const bool is_equipped = bool(try_to_equip(request, true));
	account_.return_the_rest();
	if (is_equipped)
		return Done{};
	unequip(request);
	connection_.poll_later();
	return Errno::no_memory;
}

// Before anything has been withdrawn, this finds only what is cached.
Result<> ChunkSupply::try_to_equip(Request &request, bool has_paid)
{
	if (has_reply_chunks(request.header)) {
		TRY(take(request.write_chunks, writes_, spares_.writes, has_paid));
		TRY(request.write_chunks->pay_for(pages_of_reply(reply_room(request))));
	}
	if (!has_call_chunks(request.header))
		return Done{};

	TRY(take(request.read_chunks, reads_, spares_.reads, has_paid));
	if (!request.read_chunks->plan(request, max_message_))
		request.refusal = request.bad_chunk(Cause::chunks_unusable);
	else if (const u32 pages = request.read_chunks->pages_needed(); pages != 0)
		return request.read_chunks->pay_for(pages);
	take_back(std::move(request.read_chunks));
	return Done{};
}

template <class Chunks>
Result<> ChunkSupply::take(Pooled<Chunks> &taken, Pool<Chunks> &own, Pool<Chunks> &spare,
			   bool has_paid)
{
	taken = has_paid ? TRY(make_or_borrow(own, spare)) : own.take_if_idle();
	return taken ? Result<>(Done{}) : Errno::no_memory;
}

template <class Chunks>
Result<Pooled<Chunks>> ChunkSupply::make_or_borrow(Pool<Chunks> &own, Pool<Chunks> &spare)
{
	if (Result<Pooled<Chunks>> made = own.take(); made || own.is_exhausted())
		return made;

	Pooled<Chunks> borrowed = TRY(spare.take());
	borrowed->lend_to(config_);
	return borrowed;
}

void ChunkSupply::unequip(Request &request)
{
	const bool writes_stay =
		!request.write_chunks || return_to_pool(std::move(request.write_chunks));
	const bool reads_stay =
		!request.read_chunks || return_to_pool(std::move(request.read_chunks));

	if (!writes_stay || !reads_stay)
		shed();
}

// The Reply cannot be longer than this.
u32 ChunkSupply::reply_room(Request &request) const
{
	WriteList writes = request.header.writes;
	u64 length = writes.empty() ? 0 : writes.pop().length();

	request.first_write_chunk = u32(min<u64>(length, max_message_));
	while (!writes.empty())
		length += writes.pop().length();
	if (request.header.reply)
		length += request.header.reply->length();
	return u32(min<u64>(length, max_message_));
}

// With nothing cached, and with the most padding. Turns count bytes, since whole pages would
// overcharge short transfers.
TransferAccount::Need ChunkSupply::need_of(Request &request) const
{
	constexpr u32 least_data = 4 * KiB;
	const Header &call = request.header;
	u64 memory = 0;
	u32 data = 0;

	if (has_reply_chunks(call)) {
		data = reply_room(request);
		memory = round_up(writes_.cost_of_one(), KiB) +
			 u64(pages_of_reply(data)) * page_size;
	}
	if (has_call_chunks(call)) {
		u64 length = call.payload.size() + word_size;

		for (const ReadSegment entry : call.reads)
			length += u64(entry.segment.length) + word_size;

		const u32 pulled = u32(min<u64>(length, max_message_));
		data += pulled;
		memory += round_up(reads_.cost_of_one(), KiB) + round_up(pulled, page_size);
	}
	return {in_kib(memory), in_kib(max(data, least_data))};
}

void ChunkSupply::shed()
{
	reads_.shrink();
	writes_.shrink();
}

void ChunkSupply::trim()
{
	reads_.trim();
	writes_.trim();
}

} // namespace rpcrdma::server
