// SPDX-License-Identifier: GPL-2.0-only
// A Reply's way back, in the nfsd thread that made it.
#pragma once

#include "admission.hpp"

namespace rpcrdma::server {

class Responder {
public:
	Responder(Connection &connection, Admission &admission)
		: connection_(connection), admission_(admission)
	{
	}

	// The credits that every Reply grants.
	void set_grant(Credits grant) { grant_ = grant; }
	Credits grant() const { return grant_; }

	// Both end the request.
	Result<> reply(Request &request, const XdrBuffer &reply, bool wrapped);
	void send_error(Channel &channel, Request &request, Refusal refusal);

	// From the poll.
	bool has_postponed_replies() const { return replies_postponed_.read() != 0; }
	void start_postponed();

	void on_drained();

private:
	// Replies that wait until their pages can be mapped.
	struct Postponed {
		static constexpr char lock_name[] = "rpcrdma_postponed";

		List<WriteChunks> replies;
		Instant since; // or since the last of them went
	};

	Result<> send_reply(Channel &channel, Request &request, const ReplyPlan &plan,
			    const XdrBuffer &reply);
	void start_or_postpone(WriteChunks &writes);

	Connection &connection_;
	Admission &admission_;
	Credits grant_{};
	Locked<Postponed> postponed_;
	Atomic replies_postponed_;
};

} // namespace rpcrdma::server
