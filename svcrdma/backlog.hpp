// SPDX-License-Identifier: GPL-2.0-only
// The connections of one listener, from their request until nfsd trusts them.
//
// nfsd tolerates only 64 connections that have not yet shown a valid file handle, and closes the
// oldest for each further one. So it gets a connection only when the handshake is over, and only a
// few are on trial at a time.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/reference.hpp>
#include <rpcrdma/kernel/svc.hpp>
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/kernel/work.hpp>

namespace rpcrdma::server {

class Transport;

// The listener and each of its connections hold a reference.
class Backlog {
	struct Lines;

public:
	// Connections that nfsd has not adopted yet, as when all its threads are busy.
	static constexpr u32 capacity = 128;

	class Place : public ListNode<> {
	public:
		explicit Place(Transport &transport) : transport_(transport) {}

	private:
		friend class Backlog;

		enum class Stage : u8 { none, in_handshake, in_line, on_trial, overdue };

		Transport &transport_;
		GuardedBy<Stage, Lines> stage_;
		GuardedBy<Instant, Lines> adopted_at_;
	};

	explicit Backlog(SvcTransport &listener);

	void get() { references_.get(); }
	void put();

	// For the listener. After close(), which sleeps, take_any() yields all that nfsd never had.
	bool is_full();
	Transport *adopt_next();
	void close();
	Transport *take_any();

	// For a connection, in this order. The last two may be repeated.
	void join(Place &place);
	void on_handshake_end(Place &place);
	void end_trial(Place &place);

private:
	struct Lines {
		static constexpr char lock_name[] = "rpcrdma_backlog";

		List<Place> in_handshake;
		List<Place> in_line;
		List<Place> on_trial; // oldest first
		u32 not_adopted = 0;
		u32 trials = 0;
		u32 overdue = 0; // their trial has run out, and nfsd still does not trust them
		bool closed = false;

		bool has_room_for_a_trial() const;
	};

	void tell_nfsd(Lines &lines);
	void expire_trials();

	RefCount references_;
	SvcTransport &listener_; // until close()
	Work expiry_;
	Locked<Lines> lines_;
};

} // namespace rpcrdma::server
