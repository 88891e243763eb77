// SPDX-License-Identifier: GPL-2.0-only
// One rpc_xprt: a connection, its reconnects, and the Calls and callbacks that it carries.
// Its part in sending is in send.cpp, and its part in receiving is in receive.cpp.
#pragma once

#include "backchannel.hpp"
#include "requester.hpp"
#include "steering.hpp"

namespace rpcrdma::client {

class Transport final : public rpcrdma_client, MessageSink, ConnectionOwner {
public:
	static Transport &of(rpcrdma_client *client) { return *static_cast<Transport *>(client); }

	// Both sleep. The rpc_xprt exists from the first on, and outlives the second.
	Result<> open(xprt_create *arguments);
	void close();

	// These need the send lock.
	Result<> connect(Call &call, bool wants_reason);
	void disconnect();
	Result<> send(rpc_rqst *request, bool callback_reply);

	// Another transport of the mount may have another local address.
	bool must_keep(const Call &call)
	{
		return call.tie == Tie::to_local_address && has_other_paths();
	}
	void end_call(Call &call) { requester_.end_call(call); }
	// The task is about to encode its Call again, into memory that the server may still reach.
	void on_rpc_timeout() { connection_.fail_and_wait({Cause::reply_timeout}); }

	RpcTransport xprt() const { return xprt_; }
	CallPool &calls() { return calls_; }
	const Statistics &statistics() const { return statistics_; }
	Backchannel &backchannel() { return backchannel_; }
	ChannelCounters counters() const { return connection_.usage().counters; }

private:
	Result<> send_or_stall(Channel &channel, rpc_rqst *raw, bool callback_reply);
	RARE Result<> refuse(RpcRequest request, Cause cause, Errno error);

	void on_messages(Channel &channel, List<Receive> &messages) override;
	void on_receive(Channel &channel, Receive &receive);
	void on_batch_end(Channel &channel) override;

	RpcUsage usage(const ChannelUsage &) const override;
	void print_more(Line &line) override { steering_.print(line); }
	void take_latencies(Latencies &latencies) override
	{
		requester_.take_latency(latencies.transport);
	}
	bool carries_callbacks() const override { return backchannel_.is_enabled(); }
	SetupResult<> prepare(Channel &channel) override;
	void on_setup_tick() override;
	void on_established(const Agreement &agreement) override;
	Pace on_tick(Watchdog &watchdog, bool has_heard_from_peer) override;
	void trim_pools() override;
	void on_closing(bool was_established) override;
	bool has_withdrawn_keys() override { return requester_.has_cancelled_calls(); }
	void on_drained() override;
	bool has_other_paths() override { return steering_.has_other_paths(); }
	void on_closed(Failure failure) override;

	RpcTransport xprt_;
	Statistics statistics_;
	CallPool calls_;
	Connection connection_{*this, *this};
	Requester requester_{xprt_, connection_, statistics_};
	Backchannel backchannel_{xprt_, connection_};
	Steering steering_{xprt_, connection_, requester_, backchannel_};
	Connector connector_{xprt_, connection_, steering_};
	// Counts the moments at which a stalled sender should look again.
	Atomic progress_;
	u32 slots_ = 0;
	Header header_; // of the message that the poll is handling
};

} // namespace rpcrdma::client
