// SPDX-License-Identifier: GPL-2.0-only
// sunrpc's client-side objects, which sunrpc owns. <rpcrdma/shim/xprt.h> has the contracts.
#pragma once

#include <rpcrdma/kernel/cm.hpp>
#include <rpcrdma/kernel/xdr_buffer.hpp>
#include <rpcrdma/proto/header.hpp>
#include <rpcrdma/shim/xprt.h>

namespace rpcrdma {

using RpcNeeds = shim_rpc;
using RequestDescription = shim_request;
using RequestStorage = Opaque<rpc_rqst, LAYOUT_REQUEST_SIZE>;

class RpcRequest {
public:
	RpcRequest() = default;
	explicit RpcRequest(rpc_rqst *raw) : raw_(raw) {}

	explicit operator bool() const { return raw_ != nullptr; }
	bool operator==(const RpcRequest &) const = default;

	void describe(RequestDescription &into) const { shim_request_describe(raw_, &into); }

	RequestDescription describe() const
	{
		RequestDescription description;

		describe(description);
		return description;
	}

	XdrBuffer reply_buffer() const
	{
		shim_xdr parts;

		shim_request_describe_reply(raw_, &parts);
		return XdrBuffer(parts);
	}

	u8 *buffer() const { return shim_request_buffer(raw_); }
	void set_buffers(u8 *call, u8 *reply) const { shim_request_set_buffers(raw_, call, reply); }
	void mark_sent() const { shim_request_mark_sent(raw_); }
	const void *mount() const { return shim_request_mount(raw_); }
	bool has_session() const { return shim_request_has_session(raw_); }
	void set_movable(bool movable) const { shim_request_set_movable(raw_, movable); }
	void start_over() const { shim_request_start_over(raw_); }

	// The rest is for a pinned request.
	u64 round_trip_ns() const { return shim_request_round_trip_ns(raw_); }
	void set_reply_head(u32 length) const { shim_request_set_reply_head(raw_, length); }
	void fail(Errno error) const { shim_request_fail(raw_, int(error)); }
	void unpin() const { shim_request_unpin(raw_); }

	// Hands over the length of the Reply, or the reason that there is none, and unpins.
	void finish(const Result<u32> &length) const
	{
		if (length)
			return shim_request_complete_and_unpin(raw_, *length);
		fail(length.error());
		unpin();
	}

private:
	rpc_rqst *raw_ = nullptr;
};

class RpcTransport {
public:
	using Settings = shim_xprt_settings;
	using Counters = shim_xprt_counters;

	Result<> create(xprt_create *arguments, const Settings &settings, rpcrdma_client *client)
	{
		return from_errno(shim_xprt_create(arguments, &settings, client, &raw_));
	}

	Result<> create_sender(xprt_create *arguments, const Settings &settings,
			       rpcrdma_sender *sender)
	{
		return from_errno(shim_xprt_create_sender(arguments, &settings, sender, &raw_));
	}

	explicit operator bool() const { return raw_ != nullptr; }
	rpc_xprt *raw() const { return raw_; }
	void free() const { shim_xprt_free(raw_); }
	void get() const { shim_xprt_get(raw_); }
	void put() const { shim_xprt_put(raw_); }

	net *network() const { return shim_xprt_net(raw_); }
	u32 id() const { return shim_xprt_id(raw_); }
	bool carries_swap() const { return shim_xprt_carries_swap(raw_); }
	bool is_removed() const { return shim_xprt_is_removed(raw_); }
	void show_window(u32 credits) const { shim_xprt_show_window(raw_, credits); }
	Address address() const { return shim_xprt_address(raw_); }
	Counters counters() const { return shim_xprt_read_counters(raw_); }

	void set_connected(Duration took) const { shim_xprt_set_connected(raw_, took.ms); }
	void wake_connecting_tasks() const { shim_xprt_wake_connecting_tasks(raw_); }
	void force_disconnect() const { shim_xprt_force_disconnect(raw_); }
	void disconnect_done() const { shim_xprt_disconnect_done(raw_); }
	void stall(bool callback_replies) const { shim_xprt_stall(raw_, callback_replies); }
	void resume() const { shim_xprt_resume(raw_); }

	// Counts a bad XID if nothing waits for it.
	RpcRequest pin(Xid xid) const { return RpcRequest(shim_xprt_pin(raw_, u32(xid))); }

	bool dispatch_callback(RequestStorage &storage, Xid xid, Bytes call, Bytes reply_page) const
	{
		return shim_callback_dispatch(raw_, storage.get(), u32(xid), call.data(),
					      call.size(), reply_page.data());
	}

private:
	rpc_xprt *raw_ = nullptr;
};

} // namespace rpcrdma
