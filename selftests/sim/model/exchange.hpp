// SPDX-License-Identifier: GPL-2.0-only
// The RPCs of a seed. Both ends know every byte that they should see.
#pragma once

#include <optional>

#include "memory.hpp"

namespace sim {

constexpr u32 padded(u32 length)
{
	return (length + 3) & ~3U;
}

u32 word_at(const Bytes &bytes, size_t offset);
void set_word(Bytes &bytes, size_t offset, u32 value);
void add_words(Bytes &bytes, std::initializer_list<u32> words);
void add_noise(Bytes &bytes, u32 length);
Bytes slice(const Bytes &bytes, size_t offset, size_t length);

// Mostly small, often near a threshold or the end of a page, and rarely as large as the limit.
u32 pick_size(u32 limit);

// An opaque that follows its length, and that may be placed directly.
struct Item {
	u32 offset = 0;
	u32 length = 0;

	u32 end() const { return offset + padded(length); }
};

struct Message {
	Message(u32 xid, bool is_reply, u32 noise_length);

	void add_item(u32 length);
	u32 size() const { return u32(bytes.size()); }
	// Fails unless the bytes are these, or the first of them. Nobody need deliver padding.
	void check(Bytes received, bool may_be_cut, const char *what) const;

	Bytes bytes;
	std::vector<Item> items;
};

struct Exchange {
	u32 xid;
	Message call;
	Message reply;
	bool wrapped = false; // by GSS, so that no item may move by itself

	// What nfsd does with it. A drop or a deferral happens once.
	Time service_time = 0;
	bool to_drop = false;
	bool to_defer = false;
	bool always_dropped = false;
	bool cached = false; // by the reply cache, which drops a resend while this is in progress
	bool in_progress = false;
	u32 times_run = 0;

	bool garbled = false;	     // a scripted peer has spoilt its bytes
	bool pad_miscounted = false; // so a word may follow the Reply, which NFS does not mind
	bool refused = false;	     // with RDMA_ERROR, so it must not come again
	bool may_fail = false;	     // even on a hard mount
	bool ended = false;
};

// The Call and the Reply each start with this much noise after their XID and direction.
Exchange &new_exchange(u32 call_noise, u32 reply_noise);
Exchange *find_exchange(u32 xid);
// The Reply, if the Call is the NULL with which a client fetches its grant.
std::optional<Message> answer_null(const Bytes &call);

} // namespace sim
