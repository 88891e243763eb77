// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/monitor/journal.hpp>
#include <rpcrdma/monitor/record.hpp>

namespace rpcrdma {
namespace {

// Too large for a kernel stack. The JournalLock guards it.
constinit Line draft;

} // namespace

Journal::~Journal()
{
	check(!find_record(0));
	while (Entry *entry = entries_.pop_front())
		unmake(entry);
}

u32 Journal::enlist(Record &record)
{
	// The reader of the list takes 0 for its end.
	record.key = last_id_ = max(last_id_ + 1, 1U);
	shim_index_add(&records_, &record);
	return record.key;
}

void Journal::delist(Record &record)
{
	shim_index_remove(&records_, &record);
}

bool Journal::add(const Event &event)
{
	Event stamped = event;

	stamped.sequence = ++last_sequence_;
	stamped.failures_so_far = failures_ += event.is_failure() ? 1 : 0;
	stamped.wall_clock_ms = shim_wall_clock_ms();
	stamped.time = now();
	stamped.logged = event.noteworthy && log(stamped);

	if (Entry *entry = make_room(event.is_trouble())) {
		entry->event = stamped;
		entries_.push_back(*entry);
	}
	return stamped.logged;
}

// When it is full the oldest of its kind gives way. Without memory, trouble displaces others first.
Journal::Entry *Journal::make_room(bool for_trouble)
{
	u32 &count = for_trouble ? trouble_count_ : other_count_;

	if (Result<Owned<Entry>> fresh =
		    count < max_events ? make_with<Entry>(SHIM_QUICK) : Errno::no_memory) {
		count++;
		return (*fresh).leak();
	}
	if (for_trouble && count < max_events && other_count_ != 0) {
		other_count_--;
		count++;
		return take_oldest(false);
	}
	return take_oldest(for_trouble);
}

Journal::Entry *Journal::take_oldest(bool of_trouble)
{
	for (Entry &entry : entries_) {
		if (entry.event.is_trouble() == of_trouble) {
			entries_.remove(entry);
			return &entry;
		}
	}
	return nullptr;
}

// A recovery needs no limit of its own: it is noteworthy only after a failure that was logged.
bool Journal::log(const Event &event)
{
	u32 left_out = 0;

	for (const Entry &entry : entries_) {
		const Event &past = entry.event;

		if (!event.repeats(past))
			continue;
		if (past.logged && event.time.since(past.time) < log_interval)
			return false;
		left_out = past.logged ? 0 : left_out + 1;
	}

	event.print_sentence(draft);
	if (left_out != 0)
		draft << " [" << left_out << " more since the last report]";
	return shim_log(draft.finish());
}

void Journal::add_unless_recent(const Event &event)
{
	const Instant time = now();

	for (const Entry &entry : entries_) {
		if (event.repeats(entry.event) && time.since(entry.event.time) < log_interval)
			return;
	}
	add(event);
}

std::optional<Outage> Journal::outage_of(const Identity &who)
{
	std::optional<Outage> outage;

	for (const Entry &entry : entries_) {
		const Event &past = entry.event;

		if (past.kind == Event::Kind::rpc_failed || past.is_late ||
		    !past.who.has_same_peer(who))
			continue;
		if (past.kind == Event::Kind::connected) {
			outage.reset();
		} else if (past.noteworthy) {
			outage = outage.value_or(Outage{past.time});
			outage->failed_attempts += past.kind == Event::Kind::connect_failed ? 1 : 0;
			outage->logged = outage->logged || past.logged;
		}
	}
	return outage;
}

bool Journal::has_refused_a_probe(const Identity &who)
{
	for (const Entry &entry : entries_) {
		if (entry.event.evidence.shows_refused_probe() &&
		    entry.event.who.has_same_peer(who))
			return true;
	}
	return false;
}

Record *Journal::find_record(u32 id) const
{
	return static_cast<Record *>(shim_index_find(&records_, id));
}

void Journal::show_events(seq_file *file, bool with_keys)
{
	for (const Entry &entry : entries_) {
		entry.event.print_fields(draft, with_keys);
		shim_file_write_line(file, draft.finish());
	}
}

} // namespace rpcrdma

using namespace rpcrdma;

rpcrdma_journal *rpcrdma_journal_create()
{
	Result<Owned<Journal>> journal = make<Journal>();

	return journal ? (*journal).leak() : nullptr;
}

void rpcrdma_journal_destroy(rpcrdma_journal *journal)
{
	unmake(static_cast<Journal *>(journal));
}

u32 rpcrdma_find_record(rpcrdma_journal *journal, u32 id)
{
	const JournalLock lock;
	const Record *record = static_cast<Journal *>(journal)->find_record(id);

	return record ? record->id() : 0;
}

void rpcrdma_show_record(rpcrdma_journal *journal, seq_file *file, u32 id)
{
	const JournalLock lock;

	if (Record *record = static_cast<Journal *>(journal)->find_record(id);
	    record && record->id() == id) {
		record->print(draft);
		shim_file_write_line(file, draft.finish());
	}
}

int rpcrdma_close_connection(rpcrdma_journal *journal, u32 id)
{
	const JournalLock lock;
	Record *record = static_cast<Journal *>(journal)->find_record(id);

	return record && record->id() == id ? to_errno(record->close_for_admin())
					    : int(Errno::no_entry);
}

// One record at a time, so that many delay no connect.
void rpcrdma_collect_tallies(rpcrdma_journal *journal)
{
	for (u32 id = 1; id != 0;) {
		const JournalLock lock;
		Record *record = static_cast<Journal *>(journal)->find_record(id);

		id = record ? record->id() + 1 : 0;
		if (record)
			record->collect();
	}
}

u32 rpcrdma_find_peer(rpcrdma_journal *journal, u32 number)
{
	const JournalLock lock;
	const Peer *peer = static_cast<Journal *>(journal)->peers.find(number);

	return peer ? peer->key : 0;
}

void rpcrdma_show_peer(rpcrdma_journal *journal, seq_file *file, u32 number)
{
	const JournalLock lock;

	if (const Peer *peer = static_cast<Journal *>(journal)->peers.find(number);
	    peer && peer->key == number) {
		peer->print(draft);
		shim_file_write_line(file, draft.finish());
	}
}

void rpcrdma_show_events(rpcrdma_journal *journal, seq_file *file, bool with_keys)
{
	const JournalLock lock;

	static_cast<Journal *>(journal)->show_events(file, with_keys);
}

void rpcrdma_show_causes(seq_file *file)
{
	const JournalLock lock;
	for (const Explanation &explanation : explanations()) {
		shim_file_write_line(
			file, (draft << explanation.name << " " << explanation.text).finish());
	}
}
