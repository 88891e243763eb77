// SPDX-License-Identifier: GPL-2.0-only
// Sets aside what a Call's Reply will need, and has its Read chunks pulled. So nfsd is woken once,
// for a Call that is complete, and none of its threads ever waits for the transport.
#pragma once

#include "chunk_supply.hpp"
#include "grantor.hpp"
#include "spent_writes.hpp"

namespace rpcrdma::server {

class Dispatcher;
class Responder;

class Admission {
public:
	Admission(Connection &connection, Grantor &grantor, ChunkSupply &chunks,
		  Dispatcher &dispatcher, Responder &responder)
		: connection_(connection), grantor_(grantor), chunks_(chunks),
		  dispatcher_(dispatcher), responder_(responder)
	{
	}

	// The dispatcher must have been drained first.
	void on_drained();

	// From the poll.
	void enqueue(Request &request);
	// Returns true if there were Calls, and none of them still waits.
	bool admit_waiting(Channel &channel);
	void on_pages_read(u32 pages) { pages_being_read_ -= pages; }
	void on_tick();

	// For the steps of transfers.
	ChunkSupply &chunks() { return chunks_; }
	TransferWorkers &workers() { return workers_; }
	SpentWrites &spent_writes() { return spent_writes_; }
	TransferStarter &reads() { return reads_; }
	OUT_OF_LINE void on_call_complete(Channel &channel, Request &request);

	// From anywhere. The first takes back the request with all that it holds.
	void recycle(Request &request);
	void on_adopted();
	void resume_if_stalled();
	void on_pages_unmapped();

	u64 stalls() const { return stalls_; }

private:
	bool must_keep_its_place(const Request &request) const;
	void give_slow_line_its_turn(Channel &channel);
	bool admit_both_lines(Channel &channel);
	bool admit_quick_line(Channel &channel);
	bool admit_slow_line(Channel &channel);
	Result<> admit_in_turn(Channel &channel, Request &request);
	Result<> equip(Channel &channel, Request &request, ChunkSupply::Patience patience);
	Result<> take_send_buffer(Channel &channel, Request &request);
	RARE Result<> make_send_buffer(Channel &channel, Request &request);
	Result<> pull(ReadChunks &chunks);

	Connection &connection_;
	Grantor &grantor_;
	ChunkSupply &chunks_;
	Dispatcher &dispatcher_;
	Responder &responder_;
	TransferWorkers workers_{connection_};
	SpentWrites spent_writes_;
	TransferStarter reads_{connection_};
	Atomic is_stalled_; // set while any Call waits
	Atomic is_adopted_; // by nfsd

	// The poll's. Calls wait in order of arrival. Those that have Read chunks, or that the
	// budget has put off, are in the slow line, and hold up no others.
	List<Request> quick_line_;
	List<Request> slow_line_;
	u32 pages_being_read_ = 0;
	u32 most_pages_being_read_ = 0;
	bool awaits_pages_ = false; // an nfsd thread may be filling those of the first in line
	shim_effort effort_ = SHIM_PATIENT; // for a Send buffer
	bool quick_line_went_last_ = false; // for a Send buffer
	u64 stalls_ = 0;
};

} // namespace rpcrdma::server
