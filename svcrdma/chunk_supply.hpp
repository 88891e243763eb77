// SPDX-License-Identifier: GPL-2.0-only
// Gives each Call the objects for its chunks, with their pages paid for. A connection keeps those
// of earlier Calls while the budget has room, so a steady load touches nothing that is shared.
#pragma once

#include "chores.hpp"
#include "request.hpp"
#include "transfer_account.hpp"

namespace rpcrdma::server {

// A listener's connections borrow these when nothing can be allocated, and so make progress.
struct SpareChunks {
	Result<> open(u32 max_message);

	Pool<ReadChunks> reads;
	Pool<WriteChunks> writes;
};

class ChunkSupply {
public:
	// Of a connection's Calls, only the first that waits may do so for the budget.
	enum class Patience : u8 { none, in_line };

	ChunkSupply(Connection &connection, Chores &chores, Charge &messages, SpareChunks &spares)
		: connection_(connection), chores_(chores), spares_(spares),
		  account_(connection, messages)
	{
	}

	void open(Admission &admission, Channel &channel, u32 credits, u32 max_message);
	void close();

	// From the poll. The request gets all that it needs, or a refusal, or else nothing. It
	// fails with "again" for the budget, and with no_memory for what a later poll may find.
	Result<> equip(Request &request, Patience patience);
	void shed();

	// From anywhere.
	template <class Chunks>
	void take_back(Pooled<Chunks> chunks)
	{
		if (chunks && !return_to_pool(std::move(chunks))) [[unlikely]]
			chores_.ask_for(Chores::shed_chunks);
	}

	void trim();
	TransferAccount &account() { return account_; }
	const TransferAccount &account() const { return account_; }

private:
	// Returns false if it must not stay there. Its own worker may be running, so the poll frees
	// it.
	template <class Chunks>
	bool return_to_pool(Pooled<Chunks> chunks)
	{
		if (!chunks->is_spare() && account_.may_keep_caches()) [[likely]]
			return true;
		chunks->shrink();
		return chunks->is_spare();
	}

	template <class Chunks>
	Result<> take(Pooled<Chunks> &taken, Pool<Chunks> &own, Pool<Chunks> &spare, bool has_paid);
	template <class Chunks>
	RARE Result<Pooled<Chunks>> make_or_borrow(Pool<Chunks> &own, Pool<Chunks> &spare);
	Result<> try_to_equip(Request &request, bool has_paid);
	RARE Result<> pay_and_equip(Request &request, Patience patience);
	RARE void unequip(Request &request);
	u32 reply_room(Request &request) const;
	TransferAccount::Need need_of(Request &request) const;

	Connection &connection_;
	Chores &chores_;
	SpareChunks &spares_;
	TransferAccount account_;
	Transfer::Config config_;
	u32 max_message_ = 0;
	Pool<ReadChunks> reads_;
	Pool<WriteChunks> writes_;
};

} // namespace rpcrdma::server
