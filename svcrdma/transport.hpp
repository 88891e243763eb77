// SPDX-License-Identifier: GPL-2.0-only
// One accepted connection and its svc_xprt. A Call passes through its parts in their order here.
#pragma once

#include "backchannel.hpp"
#include "backlog.hpp"
#include "dispatch.hpp"
#include "reply.hpp"
#include "roster.hpp"

namespace rpcrdma::server {

// What the connections of one listener have in common. It and each of them hold a reference.
struct Commons {
	Commons(SvcTransport &listener, u32 largest) : max_message(largest), backlog(listener) {}

	void get() { references.get(); }

	void put()
	{
		if (references.put())
			unmake(this);
	}

	const u32 max_message;
	Backlog backlog;
	SpareChunks spares;
	RefCount references;
};

// nfsd, the connection's teardown and a callback sender each hold a reference. None of them
// waits for another to let go.
class Transport final : public rpcrdma_server, MessageSink, ConnectionOwner {
public:
	Transport(Ref<Commons> commons, u32 most_credits)
		: commons_(std::move(commons)), most_credits_(most_credits)
	{
	}

	static Transport &of(rpcrdma_server *server) { return *static_cast<Transport *>(server); }

	// Puts a connect request in the backlog. From here on the id is ours, unless this fails.
	RARE static SetupResult<> create(const SvcTransport &listener, Commons &commons,
					 net *network, rdma_cm_id *id, const CmParameters &request);
	void accept() { connection_.accept(); }
	void fail(Cause cause) { connection_.fail({cause}); }
	void on_adopted() { admission_.on_adopted(); }

	void get() { references_.get(); }
	void put();
	svc_xprt *xprt() const { return xprt_.raw(); }
	// nfsd has closed the transport.
	void detach();
	// The same, and the loss of nfsd's reference, for a transport that nfsd has never seen.
	void discard();

	Dispatcher &dispatcher() { return dispatcher_; }
	Backchannel &backchannel() { return backchannel_; }
	Result<> reply(SvcThread thread, Request &request, const XdrBuffer &reply, bool wrapped);

private:
	// receive.cpp
	void on_traffic() override;
	void on_messages(Channel &channel, List<Receive> &messages) override;
	void on_receive(Channel &channel, Request &request);
	void on_batch_end(Channel &channel) override;
	RARE void on_malformed(Request &request);

	// rest.cpp
	Pace on_tick(Watchdog &watchdog, bool has_heard_from_peer) override;
	void trim_pools() override { chunks_.trim(); }
	RARE void do_chores(Channel &channel, u32 chores);
	bool is_quiet();
	Pace rest(const Watchdog &watchdog);

	RpcUsage usage(const ChannelUsage &channel) const override;
	void print_more(Line &line) override { dispatcher_.print(line); }
	void take_latencies(Latencies &latencies) override
	{
		dispatcher_.take_latencies(latencies);
	}
	bool carries_callbacks() const override { return backchannel_.has_sender(); }
	SetupResult<> prepare(Channel &channel) override;
	void on_established(const Agreement &) override;
	void on_closing(bool was_established) override;
	void on_drained() override;
	void on_closed(Failure failure) override;

	RefCount references_;
	Ref<Commons> commons_;
	Backlog::Place place_{*this};
	Atomic vouched_for_;
	const u32 most_credits_;
	SvcTransport xprt_;

	// The poll's.
	bool has_had_traffic_ = false;

	// The tick's.
	std::optional<Instant> silent_since_; // until the first message
	bool has_had_tick_ = false;
	bool is_awake_ = false;
	bool was_quiet_ = false;

	// They outlive all that they pay for.
	Charge idle_charge_{Budget::of_host().connections};
	Charge credits_{Budget::of_host().credits};
	Charge messages_{Budget::of_host().messages};

	Connection connection_{*this, *this};
	Chores chores_{connection_};
	Roster::Member member_{connection_, chores_};
	Grantor grantor_{connection_, credits_, messages_};
	ChunkSupply chunks_{connection_, chores_, messages_, commons_->spares};
	Admission admission_{connection_, grantor_, chunks_, dispatcher_, responder_};
	Dispatcher dispatcher_{connection_, xprt_, admission_};
	Responder responder_{connection_, grantor_, admission_};
	Backchannel backchannel_{connection_};
};

} // namespace rpcrdma::server
