// SPDX-License-Identifier: GPL-2.0-only
// From any failure back to idle. Only an iWARP driver waits here for the peer, to end a connect.
#include <rpcrdma/core/connection.hpp>

namespace rpcrdma {
namespace {

// Some drivers, such as erdma in Linux 6.1, never flush what is posted after the error.
constexpr Duration drain_timeout = seconds(2);

} // namespace

// Writeback may be waiting for this, so it waits for no work that needs a new thread.
void Connection::tear_down()
{
	const NoFsScope no_fs;
	const bool was_established = gate_.is_open();
	const bool peer_may_leave = role_.peer_may_leave();

	role_.on_closing(was_established);
	if (was_established)
		gate_.close();
	tick_.cancel();
	late_poll_.cancel();
	sends_.stop();
	receives_.stop();
	if (was_established) {
		reap();
		lifecycle_.await_cause();
		id_.disconnect();
		drain();
	}
	const Failure failure = lifecycle_.kept_failure();
	const bool expected = failure.cause == Cause::closed_locally ||
			      (failure.cause == Cause::peer_disconnected && peer_may_leave);
	record_.on_down(was_established, failure, expected, std::exchange(evidence_, {}));

	release_resources();
	lifecycle_.mark_fenced();
	id_release_.queue();
}

// Handles what had completed before the failure: Replies, and perhaps the error behind it all.
// A device that takes no marker is past flushing; destroying the queue pair stops it as well.
void Connection::drain()
{
	const Instant start = now();
	SendRequest send_marker = Batch::transfer(SHIM_OP_WRITE, {});
	const ReceiveRequest receive_marker = {nullptr, marker_id, nullptr, 0};

	send_marker.id = marker_id;
	send_marker.flags = SHIM_SEND_SIGNALLED;
	markers_out_ = 0;
	if (const Result<> flushing = pair_.set_error()) {
		if (const Result<> posted = pair_.post(send_marker))
			markers_out_++;
		if (const Result<> posted = pair_.post(receive_marker))
			markers_out_++;
	}

	// A completion queue that has failed may have lost the markers.
	while (markers_out_ != 0 && completions_lost_.read() == 0 &&
	       now().since(start) < drain_timeout) {
		if (reap() == 0)
			shim_sleep_ms(1);
	}
	while (reap() != 0) {
	}
}

void Connection::release_resources()
{
	pair_.destroy();
	completions_.destroy();
	completions_lost_.exchange(0);
	poll_.cancel();

	messages_.close();
	regions_.close();
	sends_.flush();
	role_.release_resources();
	receives_.flush();
	buffers_.unmap_all();

	device_.destroy();
}

// The id goes last: removing the device waits for it, and so for everything else. Destroying it
// waits for the connection manager's work queues, which have no rescuer.
void Connection::release_id()
{
	const NoFsScope no_fs;
	const Failure failure = lifecycle_.kept_failure();

	setup_.cancel();
	id_.destroy();
	lifecycle_.finish();
	role_.on_closed(failure);
}

// A server that needs patience must not find its request withdrawn.
void Connection::close_for_good()
{
	if (is_patient())
		lifecycle_.fail_once_answered({Cause::closed_locally});
	else
		fail({Cause::closed_locally});
	lifecycle_.wait_until_idle();
	id_release_.flush();
}

} // namespace rpcrdma
