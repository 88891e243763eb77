// SPDX-License-Identifier: GPL-2.0-only
// The first stop of each message: its header is decoded and checked, and a Call gets in line.
#pragma once

#include "admission.hpp"
#include "backchannel.hpp"
#include "dispatch.hpp"
#include "reply.hpp"

namespace rpcrdma::server {

class Receiver final : public MessageSink {
public:
	Receiver(Connection &connection, Admission &admission, Dispatcher &dispatcher,
		 Responder &responder, Backchannel &backchannel)
		: connection_(connection), admission_(admission), dispatcher_(dispatcher),
		  responder_(responder), backchannel_(backchannel)
	{
	}

private:
	void on_receive(Channel &channel, Receive &receive) override;
	void on_batch_end(Channel &channel) override;

	Connection &connection_;
	Admission &admission_;
	Dispatcher &dispatcher_;
	Responder &responder_;
	Backchannel &backchannel_;
};

} // namespace rpcrdma::server
