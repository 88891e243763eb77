// SPDX-License-Identifier: GPL-2.0-only
// shim/report.h, paths.h and trace.h: the journal of a seed, and an admin who reads it at any
// moment.
#include <cstdio>
#include <rpcrdma/shim/paths.h>
#include <rpcrdma/shim/report.h>
#include <rpcrdma/shim/trace.h>
#include <sstream>
#include <string>

#include "world.hpp"

using namespace sim;

struct seq_file {
	bool has_pairs = true;
	bool with_keys = false;
	std::string text;
};

namespace {

rpcrdma_journal *journal;
rpcrdma_paths *paths;
u32 references;
const Context *mutex_owner;
bool reading;
std::map<std::pair<const shim_index *, u32>, shim_index_entry *> indexed;

void read_files()
{
	seq_file events = {.with_keys = one_in(2)};

	count_records();
	read_file("peers");
	read_file("paths");
	rpcrdma_show_events(journal, &events, events.with_keys);
}

void read_now_and_then()
{
	for (u32 reads = 0;
	     reads < 8 && !wait_for(skewed(1 * second), [] { return !reading; }); reads++)
		read_files();
}

} // namespace

void sim::open_journal()
{
	journal = rpcrdma_journal_create();
	paths = rpcrdma_paths_create();
	reading = one_in(4);
	if (reading)
		spawn("reader", scripted_side, read_now_and_then);
}

void sim::expect_cause(const char *name)
{
	const std::string field = std::string(" cause=") + name + " ";

	for (const Time start = now();; sleep(10 * ms)) {
		seq_file events;

		rpcrdma_show_events(journal, &events, false);
		if (events.text.find(field) != std::string::npos)
			return;
		REQUIRE(now() - start < 1 * second, "no event has the cause %s", name);
	}
}

// As seq_read() does. The journals must be free in between, or a long file would delay connects.
u32 sim::count_records()
{
	u32 records = 0;

	for (u32 id = 0; (id = rpcrdma_find_record(journal, id)) != 0; id++) {
		seq_file file;

		REQUIRE(mutex_owner != &current(), "a reader keeps the journals");
		rpcrdma_show_record(journal, &file, id);
		records += file.text.empty() ? 0 : 1;
	}
	return records;
}

std::vector<Fields> sim::read_file(const std::string &name)
{
	seq_file file;
	std::vector<Fields> lines;

	if (name == "events") {
		rpcrdma_show_events(journal, &file, false);
	} else if (name == "paths") {
		rpcrdma_show_paths(nullptr, &file);
	} else if (name == "peers") {
		rpcrdma_collect_tallies(journal);
		for (u32 number = 0; (number = rpcrdma_find_peer(journal, number)) != 0; number++)
			rpcrdma_show_peer(journal, &file, number);
	} else {
		for (u32 id = 0; (id = rpcrdma_find_record(journal, id)) != 0; id++)
			rpcrdma_show_record(journal, &file, id);
	}

	std::istringstream text(file.text);
	for (std::string line; std::getline(text, line);) {
		std::istringstream words(line);
		Fields &fields = lines.emplace_back();

		for (std::string key, value;
		     std::getline(words, key, '=') && words >> value >> std::ws;)
			fields[key] = value;
	}
	return lines;
}

int sim::close_connection(u32 id)
{
	return rpcrdma_close_connection(journal, id);
}

u64 sim::read_budget(const std::string &share, const std::string &key)
{
	seq_file file;

	REQUIRE(rpcrdma_show_budget(&file) == 0, "the budget cannot be read");
	return std::stoull(file.text.substr(
		file.text.find(key + "=", file.text.find("share=" + share)) + key.size() + 1));
}

void sim::close_journal()
{
	// Their sentences say that nothing is known to bring them about.
	for (Fields &event : read_file("events"))
		REQUIRE(event["cause"] != "resend" && event["cause"] != "bug",
			"an event has the cause %s", event["cause"].c_str());
	const bool was_reading = std::exchange(reading, false);

	REQUIRE(wait_for(1 * second, [] { return references == 0; }), "a record stays open");
	if (was_reading) {
		seq_file causes = {.has_pairs = false};

		sleep(10 * ms); // for the reader
		read_files();
		rpcrdma_show_causes(&causes);
		REQUIRE(!causes.text.empty(), "no cause is explained");
	}
	rpcrdma_paths_destroy(std::exchange(paths, nullptr));
	rpcrdma_journal_destroy(std::exchange(journal, nullptr));
}

void shim_index_add(shim_index *index, shim_index_entry *entry)
{
	indexed[{index, entry->key}] = entry;
}

void shim_index_remove(shim_index *index, shim_index_entry *entry)
{
	REQUIRE(indexed.erase({index, entry->key}) == 1, "an entry is removed twice");
}

shim_index_entry *shim_index_find(const shim_index *index, u32 key)
{
	const auto found = indexed.lower_bound({index, key});

	return found != indexed.end() && found->first.first == index ? found->second : nullptr;
}

void shim_journals_lock()
{
	might_sleep();
	REQUIRE(wait_for(1 * second, [] { return !mutex_owner; }), "%s never frees the journals",
		mutex_owner->name);
	mutex_owner = &current();
}

void shim_journals_unlock()
{
	REQUIRE(mutex_owner == &current(), "the journals are not locked");
	mutex_owner = nullptr;
	step();
}

rpcrdma_journal *shim_journal_get(net *)
{
	references++;
	return journal;
}

void shim_journal_put(net *)
{
	REQUIRE(references-- != 0, "a namespace is put too often");
}

rpcrdma_paths *shim_paths_of(net *)
{
	return paths;
}

void shim_pin_namespace(net *network)
{
	shim_journal_get(network);
}

void shim_unpin_namespace(net *network)
{
	shim_journal_put(network);
}

void shim_file_write_line(seq_file *file, const char *line)
{
	std::string_view rest = line;

	(file->text += line) += " \n";
	REQUIRE(file->with_keys || rest.find("_key=") == rest.npos, "a key for all to see: %s",
		line);
	while (file->has_pairs && !rest.empty()) {
		const std::string_view word = rest.substr(0, rest.find(' '));

		REQUIRE(std::ranges::count(word, '=') == 1 && word.back() != '=', "not pairs: %s",
			line);
		rest.remove_prefix(std::min(word.size() + 1, rest.size()));
	}
}

bool shim_log(const char *line)
{
	trace("log: %s", line);
	world.complaints += strstr(line, "an RPC failed") ? 0 : 1;
	return true;
}

void shim_report_bug(const char *file, u32 line)
{
	fail("broken invariant at %s:%u", file, line);
}

void shim_count(shim_counter counter, u32)
{
	REQUIRE(counter < SHIM_COUNTERS, "there is no counter %d", counter);
}

// The words of an address are an adapter's number and a port.
bool shim_address_text(const shim_address *address, char *text)
{
	return snprintf(text, SHIM_ADDRESS_TEXT_SIZE, "host%lu", address->words[0]) > 0;
}

void shim_address_host_text(const shim_address *address, char *text)
{
	*text = '\0';
	if (address->words[0] != 0)
		shim_address_text(address, text);
}

// Those from 100 on stand for IPv6.
shim_address_traits shim_address_parse(net *, const char *text, u32 length, shim_address *address)
{
	const std::string word(text, length);

	if (word.size() < 5 || word.size() > 8 || !word.starts_with("host") ||
	    word.find_first_not_of("0123456789", 4) != std::string::npos)
		return {};
	*address = {{std::stoul(word.substr(4))}};
	return {u8(address->words[0] < 100 ? 4 : 6), address->words[0] == 0};
}

void shim_address_set_port(shim_address *, u16)
{
}

bool shim_address_same_host(const shim_address *a, const shim_address *b)
{
	return a->words[0] == b->words[0];
}

u16 shim_address_port(const shim_address *)
{
	return 20049;
}

u32 shim_tracepoints_enabled = 1;

#define SHIM_TRACEPOINT(name)                                              \
	void shim_trace_##name(u32 connection, u32 xid, u32 bytes)         \
	{                                                                  \
		trace(#name " %u: %#x, %u bytes", connection, xid, bytes); \
	}
#include <rpcrdma/shim/tracepoint_list.h>
