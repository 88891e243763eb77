// SPDX-License-Identifier: GPL-2.0-only
// One accepted connection: its life (server.cpp), Calls on their way to nfsd (receive.cpp), those
// that nfsd drops (dropped_calls.cpp), and Replies on their way back (reply.cpp).
#pragma once

#include <rpcrdma/kernel/rpc.hpp>

#include "backlog.hpp"
#include "pull.hpp"
#include "push.hpp"

namespace rpcrdma::server {

// nfsd, the connection's teardown and a callback sender each hold a reference. None of them
// waits for another to let go.
class Server final : Role, PageBudget::Account {
public:
	// A callback sender has one Call outstanding, which every grant allows.
	static constexpr u32 callback_slots = 1;

	explicit Server(Backlog &backlog) : backlog_(backlog) {}

	// Starts to accept. From here on the id is ours, unless this fails.
	static Result<> accept(const SvcTransport &listener, Backlog &backlog, net *network,
			       u32 max_message, rdma_cm_id *id, const CmParameters &request);

	void get() { references_.add(1); }
	void put();
	svc_xprt *transport() const { return transport_.raw(); }
	// nfsd has closed the transport.
	void detach();
	// The same, and the loss of nfsd's reference, for a transport that nfsd has never seen.
	void discard();

	// From nfsd's threads.
	u32 receive(SvcThread thread);
	Result<> reply(Request &request, const XdrBuffer &reply, bool wrapped);
	// From anywhere.
	void on_dropped(Request &request);
	void release(Request &request);

	void on_pulled(Request &request);

	Connection &connection() { return connection_; }
	void set_callback_sender(RpcTransport sender);

private:
	// What the connection's workers share with nfsd. nfsd is signalled only under this lock,
	// since after detach() the service that it would wake may be gone.
	struct Handover {
		static constexpr char lock_name[] = "rpcrdma_handover";

		List<Request> ready;
		List<Request> dropped;
		List<Push> postponed;	 // until their pages can be mapped
		Instant postponed_since; // or since the last of them went
		Pull *hungry = nullptr;	 // needs pages
		RpcTransport callback_sender;
		u64 calls = 0;
		bool detached = false;
	};

	Usage usage() override;
	Attempt<> prepare() override;
	void on_established() override { backlog_.on_handshake_end(place_); }
	void on_receive(Receive &receive) override;
	void on_batch_end() override;
	void on_tick(Duration quiet) override;
	void trim_pools() override;
	bool peer_may_leave() override;
	void on_closing(bool was_established) override;
	void release_resources() override;
	void on_closed(Failure failure) override;

	void on_granted() override { wake_starved(); }

	void on_callback_reply(const Header &header);
	bool admit_waiting();
	bool admit_all(List<Request> &requests);
	Result<> admit(Request &request);
	Result<> admit_with_reads(Request &request);
	void offer(Request &request);
	void signal_data(Handover &handover);
	void wake_starved();

	void retry_later();
	void offer_dropped_calls();

	Result<> send_reply(Request &request, const ReplyPlan &plan, const XdrBuffer &reply);
	void start_or_postpone(Push &push);
	void start_postponed();
	void vouch_if_served(const Request &request, const XdrBuffer &reply);
	void send_error(Request &request, Refusal refusal);

	Atomic references_{2};
	Backlog &backlog_;
	Backlog::Place place_{*this};
	Atomic vouched_for_;
	SvcTransport transport_;
	Connection connection_{*this};
	Pool<Pull> pulls_;
	Pool<Push> pushes_;
	Locked<Handover> handover_;

	// For resources, in order of arrival; the poll's. Calls with Read chunks hold up no others.
	List<Request> waiting_;
	List<Request> waiting_with_reads_;
	Atomic starved_; // set while any is waiting
	Atomic replies_postponed_;
	Atomic must_retry_; // set while a Call is dropped or a Reply postponed

	u64 stalls_ = 0;	   // the poll's
	u32 pages_being_read_ = 0; // likewise
	u32 max_message_ = 0;
	Credits credits_{};
};

} // namespace rpcrdma::server
