// SPDX-License-Identifier: GPL-2.0-only
// NFSv4.1 callbacks on the client's own connection (RFC 8167). They are Short messages only.
#pragma once

#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/rdma/connection.hpp>

namespace rpcrdma::client {

// One callback, from its arrival until sunrpc has sent its Reply.
struct Callback : ListNode<>, PoolItem<Callback> {
	struct Config {};

	// The request comes first, so that sunrpc's pointer to it leads back here.
	struct Anchor {
		RequestStorage request;
		Callback *callback = nullptr;
	};

	Result<> init(const Config &, shim_effort effort);
	static u32 extra_memory(const Config &) { return 2 * page_size; }
	static Callback &of(rpc_rqst *request);

	Anchor anchor;
	Array<u8> call;
	Array<u8> reply;
	u32 generation = 0;
};

class Backchannel {
public:
	// Each is backed by a Receive on every connection.
	static constexpr u32 credits = 16;

	Backchannel(const RpcTransport &xprt, Connection &connection)
		: xprt_(xprt), connection_(connection)
	{
	}

	Result<> open();
	void trim_pools() { callbacks_.trim(); }
	bool is_idle() const { return callbacks_.usage().in_use == 0; }
	u64 memory() const { return callbacks_.usage().memory; }

	// NFS's sessions come and go. Without one, the callback service may be gone too.
	void enable(u32 users);
	void disable(u32 users);
	bool is_enabled() const;

	void prepare() { generation_++; }
	void on_established(const Agreement &agreement);
	u32 max_payload() const { return max_payload_.read(); }

	static bool is_callback(const Header &header);
	// A callback waits in its Receive while memory is short: a new connection would need more.
	void on_call(Channel &channel, Receive &receive);
	void admit_waiting(Channel &channel);
	void on_drained();
	// Fails only with no_memory, which a completion will mend.
	Result<> send_reply(Channel &channel, rpc_rqst *request);
	void free_callback(rpc_rqst *request);

private:
	struct Service {
		static constexpr char lock_name[] = "rpcrdma_backchannel";

		u32 users = 0;
	};

	Result<> admit(Channel &channel, const Header &header);
	static Result<> refuse(Channel &channel, Xid xid);
	void recycle_oldest();

	const RpcTransport &xprt_;
	Connection &connection_;
	Pool<Callback> callbacks_;
	Locked<Service> service_;
	List<Receive> waiting_; // oldest first; the poll's, and then the teardown's
	u32 waiting_count_ = 0;
	Atomic max_payload_{min_inline_size - short_header_size};
	u32 generation_ = 0; // of the connection; changes before its gate opens
};

} // namespace rpcrdma::client
