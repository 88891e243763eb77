// SPDX-License-Identifier: GPL-2.0-only
// One entry of nfsd's portlist. It accepts connections by itself; nfsd adopts them when it can.
#pragma once

#include "server.hpp"

namespace rpcrdma::server {

class Listener final : Subject {
public:
	Listener(net *network, const Address &address, u32 max_message);

	static Result<svc_xprt *> create(svc_serv *service, net *network, const Address &address);
	void detach();
	void free();

	// Failing refuses a connect request.
	Result<> on_cm_event(rdma_cm_id *id, const CmEvent &event);
	svc_xprt *hand_over();

private:
	void print_status(Line &line) override;
	Result<> init(svc_serv *service);
	Result<> listen();
	void listen_again();
	Attempt<> on_request(rdma_cm_id *id, const CmParameters &request);

	net *network_;
	Address address_;
	u32 max_message_;
	SvcTransport transport_;
	CmId id_;
	Record record_{*this};
	Atomic lost_to_; // the Cause for which it does not listen
	Instant since_;
	Work relisten_;
	Atomic detached_;
	Backlog *backlog_ = nullptr;
};

} // namespace rpcrdma::server
