// SPDX-License-Identifier: GPL-2.0-only
// Where a connection's workers meet nfsd's threads: Calls on their way to nfsd (dispatch.cpp), and
// those that it gives back without a Reply (dropped_calls.cpp).
#pragma once

#include "admission.hpp"

namespace rpcrdma::server {

class Dispatcher {
public:
	Dispatcher(Connection &connection, SvcTransport &xprt, Admission &admission)
		: connection_(connection), xprt_(xprt), admission_(admission)
	{
	}

	// From the poll. nfsd's threads may wait for memory where we must not, so they supply the
	// pages of Read chunks that we cannot get; asking fails with "again" until one has.
	Result<> ask_for_pages(ReadChunks &chunks);
	void dispatch(Request &request);
	// For Calls that have not waited, which spares reading the clock.
	void dispatch_on_arrival(List<Request> &requests, u32 count);
	bool has_dropped_calls() const { return has_dropped_calls_.read() != 0; }
	void dispatch_dropped_calls();

	// From nfsd's threads. The first returns the length of the Call, or 0 if there is none.
	u32 receive(SvcThread thread);
	void on_answered(const Request &request);
	void on_dropped(Request &request);
	void vouch_for_peer();

	void signal_close();
	void detach();
	// What nfsd has already taken stays valid as plain memory, until nfsd gives it back.
	void on_drained();

	void add_usage(RpcUsage &usage) const;
	void take_latencies(Latencies &latencies);
	void print(Line &line) const;

private:
	// nfsd is signalled only under this lock, since after detach() the service that it would
	// wake may be gone.
	struct Queues {
		static constexpr char lock_name[] = "rpcrdma_dispatch";

		List<Request> ready;
		List<Request> dropped;
		ReadChunks *needs_pages = nullptr;
		u64 calls = 0;
		u64 answers = 0;
		Latencies latencies;
		bool detached = false;
	};

	void make_ready(Queues &queues, List<Request> &requests, u32 count);
	void signal_data(Queues &queues);
	void retry_later();

	Connection &connection_;
	SvcTransport &xprt_;
	Admission &admission_;
	Locked<Queues> queues_;
	Atomic has_dropped_calls_;
};

} // namespace rpcrdma::server
