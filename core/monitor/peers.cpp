// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/monitor/peers.hpp>

namespace rpcrdma {

void Peer::on_error(Failure failure)
{
	last_error = failure;
	last_error_time = now();
}

void Peer::print(Line &line) const
{
	const Instant time = now();
	const bool has_failed = last_error.cause != Cause::none;

	line.field("role", name_of(side));
	if (is_set(address))
		line.field("peer", Host{address});
	else
		line.field("peer", "all");
	line.field("connections", records).field("connects", connects);
	line.field("lost_connections", lost_connections).field("failed_attempts", failed_attempts);
	line.field("rpcs", traffic.rpcs).field("failed_rpcs", failed_rpcs);
	line.field("bytes_sent", traffic.bytes_sent)
		.field("bytes_received", traffic.bytes_received);
	line.field("stalls", traffic.stalls);
	line.field("last_error", explain(last_error).name);
	line.field("last_error_ms", has_failed ? time.since(last_error_time).ms : 0);
	if (side == Side::client)
		return latencies.transport.print(line, "rpc");
	line.field("unanswered_ms", time.since(unanswered_since.value_or(time)).ms);
	latencies.transport.print(line, "transport");
	latencies.nfsd.print(line, "nfsd");
}

Peers::Peers()
{
	shim_random_bytes(&hash_key_, sizeof(hash_key_));
	enlist(servers_);
	enlist(clients_);
}

Peers::~Peers()
{
	while (departed_count_ != 0)
		forget_oldest();
	shim_index_remove(&index_, &servers_);
	shim_index_remove(&index_, &clients_);
}

// The reader takes 0 for the end. After the numbers have wrapped, some are still in use.
void Peers::enlist(Peer &peer)
{
	const auto is_taken = [this] {
		const Peer *next = find(last_number_);

		return next && next->key == last_number_;
	};

	while (++last_number_ == 0 || is_taken()) {
	}
	peer.key = last_number_;
	shim_index_add(&index_, &peer);
}

// By its text, since the bytes of one host's address can differ.
List<Peer> &Peers::chain_of(const Address &host)
{
	char text[SHIM_ADDRESS_TEXT_SIZE]{};
	u32 words[SHIM_ADDRESS_TEXT_SIZE / sizeof(u32)];
	u32 hash = 0;

	shim_address_host_text(&host, text);
	__builtin_memcpy(words, text, sizeof(words));
	for (const u32 word : words)
		hash = word != 0 ? u32(shim_keyed_hash(hash ^ word, &hash_key_)) : hash;
	return chains_[hash % chain_count];
}

Peer *Peers::get(Side side, const Address &address)
{
	List<Peer> &chain = chain_of(address);

	for (Peer &known : chain) {
		if (known.side != side || !same_host(known.address, address))
			continue;
		if (known.records++ == 0) {
			departed_.remove(known);
			departed_count_--;
		}
		return &known;
	}

	Result<Owned<Peer>> made = make_with<Peer>(SHIM_QUICK, side, address);
	if (!made)
		return nullptr;

	Peer &fresh = *(*made).leak();
	fresh.records = 1;
	chain.push_back(fresh);
	enlist(fresh);
	return &fresh;
}

void Peers::put(Peer &peer)
{
	if (--peer.records != 0)
		return;
	departed_.push_back(peer);
	if (++departed_count_ > max_departed)
		forget_oldest();
}

void Peers::forget_oldest()
{
	Peer &oldest = *departed_.pop_front();

	departed_count_--;
	chain_of(oldest.address).remove(oldest);
	shim_index_remove(&index_, &oldest);
	unmake(&oldest);
}

} // namespace rpcrdma
