// SPDX-License-Identifier: GPL-2.0-only
// One accepted connection: its life (server.cpp), Calls on their way to nfsd (receive.cpp), and
// Replies on their way back (reply.cpp).
#pragma once

#include <rpcrdma/kernel/rpc.hpp>

#include "pull.hpp"
#include "push.hpp"

namespace rpcrdma::server {

// nfsd, the connection's teardown and a callback sender each hold a reference. None of them
// waits for another to let go.
class Server final : public ListNode<>, Role {
public:
	// A callback sender has one Call outstanding, which every grant allows.
	static constexpr u32 callback_slots = 1;

	// Starts to accept. From here on the id is ours, unless this fails.
	static Result<Server *> accept(const SvcTransport &listener, net *network, u32 max_message,
				       rdma_cm_id *id, const CmParameters &request);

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
		Pull *hungry = nullptr; // needs pages
		RpcTransport callback_sender;
		u64 calls = 0;
		bool detached = false;
	};

	Usage usage() override;
	Attempt<> prepare() override;
	void on_established() override {}
	void on_receive(Receive &receive) override;
	void on_batch_end() override;
	void on_tick(Duration quiet) override;
	void trim_pools() override;
	bool peer_may_leave() override;
	void on_closing(bool was_established) override;
	void release_resources() override;
	void on_closed(Failure failure) override;

	void on_callback_reply(const Header &header);
	bool admit_waiting();
	Result<> admit(Request &request);
	Result<> admit_with_reads(Request &request);
	void offer(Request &request);
	void signal_data(Handover &handover);
	void wake_starved();

	Result<> send_reply(Request &request, const ReplyPlan &plan, const XdrBuffer &reply);
	void send_error(Request &request, Refusal refusal);

	Atomic references_{2};
	SvcTransport transport_;
	Connection connection_{*this};
	Pool<Pull> pulls_;
	Pool<Push> pushes_;
	Locked<Handover> handover_;

	List<Request> waiting_; // for resources, in order of arrival; the poll's
	Atomic starved_;	// set while any is waiting

	u64 stalls_ = 0; // the poll's
	Atomic pull_pages_;
	u32 max_message_ = 0;
	Credits credits_{};
};

} // namespace rpcrdma::server
