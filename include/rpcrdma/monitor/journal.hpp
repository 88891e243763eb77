// SPDX-License-Identifier: GPL-2.0-only
// What one network namespace shows in /proc/net/rpcrdma: the records of its connections and
// listeners, its peers, and its latest events. No RPC that goes well comes here.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/monitor/peers.hpp>

namespace rpcrdma {

class Record;

// Guards all journals and records. Its holder takes spinlocks and allocates, and waits for no more.
class JournalLock : Pinned {
public:
	JournalLock() { shim_journals_lock(); }
	~JournalLock() { shim_journals_unlock(); }
};

// Every method needs the JournalLock.
class Journal : public rpcrdma_journal {
public:
	// Of trouble, and as many of others, which so never push a failure out.
	static constexpr u32 max_events = 512;
	// The kernel log hears of one cause with one peer at most once in this time.
	static constexpr Duration log_interval = seconds(30);

	~Journal();

	// Returns the record's id.
	u32 enlist(Record &record);
	void delist(Record &record);

	// Returns true if the event went to the kernel log.
	bool add(const Event &event);
	// For what a peer can repeat so fast that it would push all else out.
	void add_unless_recent(const Event &event);
	// A server knows only from here that a new connection takes the place of a failed one.
	std::optional<Outage> outage_of(const Identity &who);
	bool has_refused_a_probe(const Identity &who);

	// The one with the lowest id from this one on, if there is any.
	Record *find_record(u32 id) const;
	void show_events(seq_file *file, bool with_keys);

	Peers peers;

private:
	struct Entry : ListNode<> {
		Event event;
	};

	bool log(const Event &event);
	Entry *make_room(bool for_trouble);
	Entry *take_oldest(bool of_trouble);

	shim_index records_{};
	List<Entry> entries_; // oldest first
	u32 trouble_count_ = 0;
	u32 other_count_ = 0;
	u32 last_id_ = 0;
	u64 last_sequence_ = 0;
	u64 failures_ = 0;
};

} // namespace rpcrdma
