// SPDX-License-Identifier: GPL-2.0-only
// Which path a transport takes, and when it leaves one. It only decides, and Steering acts.
// Documentation/internals/paths.md has the reasons.
#pragma once

#include <rpcrdma/rdma/handshake.hpp>

#include "../load.hpp"
#include "drain.hpp"
#include "pulse.hpp"
#include "server_paths.hpp"

namespace rpcrdma::client {

// A transport, at one moment.
struct Situation {
	Instant now;
	Load load;
	bool takes_callbacks = false;
	bool has_callback_in_progress = false;
	Pulse::Reading pulse;
	// Of an attempt to connect.
	Instant step_start;
	ConnectionState step{};
};

// Of the next attempt to connect.
enum class Prospect : u8 {
	unknown,
	good,	  // a path has answered since the last attempt
	sits_out, // there must be none until the hold has passed
};

// Each method takes the server's paths, of which there are none if the table lacks the server.
class Course {
public:
	static constexpr char lock_name[] = "rpcrdma_course";

	enum class Wait : u8 { none, same_address, hold };

	struct Orders {
		PathMask knocks = 0;
		Cause close = Cause::none;
		bool holds_back = false;
		bool has_begun_to_wait = false;
		std::optional<Duration> next_look;
	};

	struct Move {
		Failure reason;
		Path from;
	};

	void set_mount(const void *mount) { mount_ = mount; }
	void join(PathSet &set);
	void leave(PathSet &set);

	// The connection must be idle.
	Path dial(PathSet &set, const Destination &destination, const Situation &situation);
	bool follows_table() const { return follows_table_; }
	std::optional<Move> on_established(PathSet &set, const Address &local, Instant now);
	// Returns true if a path is left to try.
	bool on_closed(PathSet &set, Failure failure, const Situation &situation);
	Prospect prospect(const PathSet &set, const Situation &situation) const;
	bool has_alternatives(const PathSet &set) const
	{
		return set.paths.size() > (seat_.path ? 1 : 0);
	}

	Orders review(PathSet &set, const Situation &situation);
	void print(Line &line) const;

private:
	enum class Stage : u8 { idle, dialling, connected };

	bool is_connected() const { return stage_ == Stage::connected; }
	bool is_tied(const Situation &situation) const;
	PathMask safe_paths(const PathSet &set, const Situation &situation) const;
	ListedPath *best_of(PathSet &set, PathMask candidates, Instant now);
	PathMask own_bit() const { return seat_.path ? seat_.path->bit() : 0; }

	void watch_attempt(PathSet &set, const Situation &situation, Orders &orders);
	bool watch_silence(PathSet &set, const Situation &situation, Orders &orders);
	Cause reason_to_drain(const PathSet &set, const ListedPath *target, Instant now) const;
	void drain_if_misplaced(PathSet &set, const Situation &situation, Orders &orders);
	Wait reason_to_wait(const PathSet &set, const Situation &situation, Orders &orders) const;
	std::optional<Duration> next_look(const PathSet &set, const Situation &situation) const;

	const void *mount_ = nullptr;
	Seat seat_; // changes under both locks
	Stage stage_ = Stage::idle;
	Instant stage_start_;

	Address server_{};
	Path dialled_;
	bool follows_table_ = false; // in its latest attempt
	bool has_dialled_down_path_ = false;
	bool is_patient_ = false;
	PathMask tried_ = 0;

	// Its latest connection, with the local address that it really had.
	Path taken_;
	Instant fenced_at_;
	Failure reason_to_leave_;
	u32 failures_in_a_row_ = 0; // of connections over that path

	std::optional<Instant> trouble_start_; // a silence, or the lack of a connection
	Drain drain_;

	u32 moves_ = 0;
	Failure moved_for_;
	Wait waits_for_ = Wait::none;
};

} // namespace rpcrdma::client
