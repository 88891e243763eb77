// SPDX-License-Identifier: GPL-2.0-only
// One attempt's dealings with the connection manager, up to an agreement with the peer.
#pragma once

#include <rpcrdma/kernel/settings.hpp>
#include <rpcrdma/monitor/record.hpp>
#include <rpcrdma/proto/private_data.hpp>
#include <rpcrdma/rdma/lifecycle.hpp>

namespace rpcrdma {

// Where a client's attempt goes.
struct Destination {
	net *network = nullptr;
	Address server{};
	Duration handshake_timeout = usual_handshake_timeout;
	bool carries_swap = false;
	Address local{}; // unless routing is to choose it
	Duration resolve_timeout = seconds(5);

	// The server may be one that must not find its request withdrawn.
	bool is_patient() const { return handshake_timeout > usual_handshake_timeout; }
};

// A step asks the connection manager for something and sets a deadline; the answer brings the next
// state. Only an iWARP driver makes a step sleep until the peer answers.
class Handshake {
public:
	Handshake(rpcrdma_connection &connection, Lifecycle &lifecycle, Record &record,
		  const PrivateData &offer)
		: connection_(connection), lifecycle_(lifecycle), record_(record),
		  configured_(offer), offer_(offer)
	{
	}

	// A client's start, and its first steps.
	void set_destination(const Destination &destination) { destination_ = destination; }
	SetupResult<> resolve_address();
	SetupResult<> resolve_route();

	// A server's start, within the listener's event handler, and its first step.
	void adopt(rdma_cm_id *id, const CmParameters &request);
	SetupResult<> examine_request();

	// The last step of both: a connect request, or its acceptance.
	SetupResult<> send_offer(const DeviceLimits &device);

	void on_cm_event(const CmEvent &event);
	// An admin hears of a silent server long before we give it up.
	void report_silence(Lifecycle::Phase phase);

	// What the sysctls said when the attempt began.
	void print_settings(Line &line) const;

	CmId &id() { return id_; }
	u32 receive_size() const { return offer_.receive_size; }
	Agreement agreement() const { return negotiate(offer_, peer_offer_); }
	bool is_server() const { return is_server_; }
	bool carries_swap() const { return destination_.carries_swap; }
	bool is_patient() const { return destination_.is_patient(); }

private:
	void note_peer(const CmParameters &parameters);

	rpcrdma_connection &connection_;
	Lifecycle &lifecycle_;
	Record &record_;
	CmId id_;
	Destination destination_;
	const PrivateData configured_;
	std::optional<u8> traffic_class_ = traffic_class();
	PrivateData offer_;
	std::optional<PrivateData> peer_offer_;
	u32 peer_read_limit_ = 0;
	bool is_server_ = false;
	bool silence_reported_ = false;
};

} // namespace rpcrdma
