// SPDX-License-Identifier: GPL-2.0-only
// Which path a transport takes, and when it leaves one. It only decides, and Steering acts.
// Documentation/internals/paths.md has the reasons.
#pragma once

#include <rpcrdma/rdma/handshake.hpp>

#include "pulse.hpp"
#include "server_paths.hpp"

namespace rpcrdma::client {

// A transport, at one moment.
struct Situation {
	Instant now;
	u32 credits_used = 0;
	u32 tied_calls = 0;
	bool serves_callbacks = false;
	Pulse::Reading pulse;
	// Of an attempt to connect.
	Instant step_start;
	ConnectionState step{};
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
	// Since the last attempt failed.
	bool has_found_a_path(const PathSet &set, const Situation &situation) const;
	bool has_alternatives(const PathSet &set) const
	{
		return set.paths.size() > (seat_.path ? 1 : 0);
	}

	Orders review(PathSet &set, const Situation &situation);
	void print(Line &line) const;

private:
	enum class Stage : u8 { idle, dialling, connected, draining };

	bool is_connected() const { return stage_ >= Stage::connected; }
	bool is_tied(const Situation &situation) const;
	PathMask safe_paths(const PathSet &set, const Situation &situation) const;
	ListedPath *best_of(PathSet &set, PathMask candidates, Instant now);
	bool has_other_answered(const PathSet &set, PathMask candidates, Instant since,
				Instant until, Orders &orders) const;

	void watch_attempt(PathSet &set, const Situation &situation, Orders &orders);
	bool watch_silence(PathSet &set, const Situation &situation, Orders &orders);
	Cause reason_to_drain(const PathSet &set, const ListedPath *target, Instant now) const;
	void drain_if_misplaced(PathSet &set, const Situation &situation, Orders &orders);
	Wait reason_to_wait(const PathSet &set, const Situation &situation) const;
	std::optional<Duration> next_look(const PathSet &set, const Situation &situation) const;

	const void *mount_ = nullptr;
	Seat seat_; // changes under both locks
	Stage stage_ = Stage::idle;
	Instant stage_start_; // or, in a drain, the last Reply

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

	std::optional<Instant> doubt_start_;
	u32 credits_to_drain_ = 0;
	Instant next_drain_;

	u32 moves_ = 0;
	Failure moved_for_;
	Wait waits_for_ = Wait::none;
};

} // namespace rpcrdma::client
