// SPDX-License-Identifier: GPL-2.0-only
// Something that happened to a connection or a listener, and the two ways to say it.
#pragma once

#include <rpcrdma/monitor/evidence.hpp>
#include <rpcrdma/monitor/failure.hpp>
#include <rpcrdma/monitor/line.hpp>

namespace rpcrdma {

enum class Side : u8 { client, server, listener };

const char *name_of(Side side);

struct Identity {
	u32 id = 0;
	Side side = Side::client;
	Address local{};
	Address peer{};
	char device[SHIM_DEVICE_NAME_SIZE]{};

	// Takes what the id knows by now.
	void locate(const rdma_cm_id *cm_id);
	// A client is known by its address alone, since its port changes with each connection.
	bool has_same_peer(const Identity &other) const;
	void print(Line &line) const;
};

// From a failure until the next connection.
struct Outage {
	Instant start;
	u32 failed_attempts = 0;
	bool logged = false;
};

struct Event {
	enum class Kind : u8 {
		connected,
		connect_failed,
		disconnected,
		rpc_failed,
		listening,
		listen_failed,
		listener_closed,
		// Of a client that has a table of paths.
		moved,
		move_withheld,
		path_down,
		path_up,
	};

	Kind kind{};
	Identity who;
	Failure failure;
	bool noteworthy = false; // it belongs in the kernel log
	Evidence evidence;
	std::optional<Xid> xid;
	std::optional<Outage> outage; // that it ends
	// Where a move has come from.
	Address from_local{};
	Address from_peer{};
	// The peer had made a new connection before this one was found dead.
	bool is_late = false;

	// The journal adds these.
	u64 sequence = 0;
	u64 failures_so_far = 0;
	u64 wall_clock_ms = 0;
	Instant time;
	bool logged = false;

	bool is_failure() const { return noteworthy && failure.cause != Cause::none; }
	bool is_about_paths() const { return kind >= Kind::moved; }
	// A failure, or the end of one.
	bool is_trouble() const { return is_failure() || outage || kind == Kind::path_up; }
	// Both are failures that belong in the log, of one cause and with one peer.
	bool repeats(const Event &past) const;
	void print_fields(Line &line, bool with_keys) const;
	void print_sentence(Line &line) const;
};

} // namespace rpcrdma
