// SPDX-License-Identifier: GPL-2.0-only
// The real client against a scripted server, which checks each Call against the RFC, answers it in
// any legal way, and mixes in what a client must ignore or refuse.
#include "habits.hpp"
#include "rig.hpp"

namespace sim {
namespace {

constexpr u32 unknown_xid = 7;
constexpr u32 max_segments = 16; // RFC 8267 section 6.4.2

struct Server {
	Peer &peer;
	bool takes_callbacks;
	bool hangs_up; // now and then
	Habits habits;
	std::vector<Frame> calls; // not yet answered
	u32 largest_grant = 1;
	u32 callbacks_out = 0;
	u32 unanswered = 0;
	u32 refusals = 0;
};

// The bytes of a Call, with its Read chunk back in place.
Bytes pull(Peer &peer, const Frame &call)
{
	Bytes whole = call.payload;
	Chunk chunk;

	if (call.reads.empty())
		return whole;
	for (const Frame::Read &read : call.reads) {
		REQUIRE(read.position == call.reads[0].position && read.position <= whole.size(),
			"a Read segment at position %u", read.position);
		chunk.push_back(read.segment);
	}
	REQUIRE(chunk.size() <= max_segments, "a Read chunk of %zu segments", chunk.size());

	Bytes item = peer.read(chunk);
	item.resize(padded(u32(item.size())));
	whole.insert(whole.begin() + call.reads[0].position, item.begin(), item.end());
	return whole;
}

Frame error_for(u32 xid)
{
	Frame error = {.xid = xid, .type = rdma_error};

	add_words(error.payload, {one_of({err_chunk, err_vers})});
	if (error.is_error(err_vers))
		error.payload.resize(12, 2);
	return error;
}

// Writes the chunks, and returns the message that is left to send.
Frame push(Server &server, const Frame &call, Exchange &exchange)
{
	Peer &peer = server.peer;
	const Habits &habits = server.habits;
	const Message &message = exchange.reply;
	const Item item = message.items.empty() ? Item{} : message.items[0];
	Frame reply = {.xid = call.xid, .payload = message.bytes};

	REQUIRE(call.writes.size() <= (exchange.wrapped ? 0 : 1), "too many Write chunks");
	check_offer(habits, peer, call);
	if (!call.writes.empty() &&
	    !(habits.prefers_inline && reply.size() <= peer.send_threshold)) {
		// The client itself may have offered too little.
		if (item.length >
			    length_of(call.writes[0]) - std::min(length_of(call.writes[0]), 4U) &&
		    exchange.may_fail)
			return error_for(call.xid);
		reply.writes = {write_item(habits, peer, call.writes[0], message, item)};
		reply.payload = without(message, {item});
	} else if (habits.omits_last_pad && !exchange.wrapped && item.end() == message.size()) {
		const u32 excess = habits.pad == Habits::Pad::miscounted ? item.length % 4 : 0;

		// In a Reply chunk it might not fit.
		reply.payload.resize(item.offset + item.length + (call.reply ? 0 : excess));
	}
	exchange.pad_miscounted = habits.pad == Habits::Pad::miscounted;
	if (reply.size() > peer.send_threshold)
		reply.payload.resize(std::min<size_t>(reply.payload.size(), message.size()));
	if (reply.size() <= peer.send_threshold && (!call.reply || one_in(2)))
		return reply;
	if (!call.reply || reply.payload.size() > length_of(*call.reply))
		return error_for(call.xid);
	reply.type = rdma_nomsg;
	reply.reply = peer.write(*call.reply, reply.payload);
	reply.payload.clear();
	return reply;
}

// The Call's chunk, with a claim that a client must not believe.
Chunk false_echo(Chunk chunk)
{
	Segment &segment = chunk[below(chunk.size())];

	if (one_in(2))
		segment.length += one_of({1U, 4U, page_size, 1U << 31});
	else if (one_in(2))
		segment.key ^= 1;
	else if (&segment != &chunk.back() && (&segment)[1].length >= 4 && one_in(2))
		segment.length--; // which leaves a hole
	else
		chunk.push_back(chunk.back());
	return chunk;
}

// A client that took any of these for the Reply would fail the check of its bytes, and one that
// followed its grant would exceed the real one.
Bytes false_reply(const Frame &call)
{
	const Segment word = {.length = 4};
	Frame reply = {
		.xid = call.xid, .credits = ~0U, .payload = Message(call.xid, true, 8).bytes};

	switch (below(8)) {
	case 0:
		return slice(reply.encode(), 0, below(36));
	case 1:
		reply.version = one_of({0U, 2U, ~0U});
		break;
	case 2:
		reply.type = one_of({u32(rdma_nomsg), u32(rdma_msgp), u32(rdma_done), ~0U});
		break;
	case 3:
		reply.xid = one_in(2) ? unknown_xid : call.xid;
		set_word(reply.payload, 0, unknown_xid);
		break;
	case 4:
		reply.reads = {{8, word}};
		break;
	default:
		if (call.reply)
			reply = {call.xid, 1, ~0U, rdma_nomsg, {}, {}, false_echo(*call.reply)};
		else
			reply.writes = {call.writes.empty() ? Chunk{word}
							    : false_echo(call.writes[0])};
	}
	return reply.encode();
}

// A mount without a session ignores it. Otherwise it gets its Reply, or ERR_CHUNK for a chunk.
void send_callback(Server &server)
{
	Exchange &exchange = new_exchange(below(500), below(500));
	Frame frame = short_call(exchange);

	exchange.service_time = skewed(1 * ms);
	exchange.refused = one_in(3);
	if (exchange.refused)
		frame.reply = Chunk(1);
	server.callbacks_out += server.takes_callbacks ? 1 : 0;
	server.peer.send(frame);
}

void check_callback_reply(Server &server, const Frame &reply)
{
	const Exchange *exchange = find_exchange(reply.xid);

	// Garbling can make a Reply look like a callback with chunks.
	if (exchange && exchange->garbled)
		return;
	REQUIRE(exchange && server.callbacks_out-- != 0, "an answer to no callback");
	REQUIRE(exchange->refused ? reply.is_error(err_chunk)
				  : reply.payload == exchange->reply.bytes,
		"the answer to callback %#x differs", reply.xid);
}

void sort_inbox(Server &server)
{
	for (std::deque<Frame> &inbox = server.peer.inbox; !inbox.empty(); inbox.pop_front()) {
		const Frame &frame = inbox.front();

		if (frame.type == rdma_error ||
		    (frame.type == rdma_msg && word_at(frame.payload, 4) != 0))
			check_callback_reply(server, frame);
		else
			server.calls.push_back(frame);
	}
	REQUIRE(server.calls.size() + server.unanswered <= server.largest_grant,
		"%zu Calls on a grant of %u", server.calls.size(), server.largest_grant);
}

void answer(Server &server, const Frame &call, Exchange &exchange)
{
	Peer &peer = server.peer;
	const std::vector<u32> keys = call.keys();
	Frame reply = push(server, call, exchange);

	if (one_in(12)) {
		reply = error_for(call.xid);
		exchange.may_fail = true;
	}
	exchange.refused = reply.type == rdma_error;
	reply.credits = one_in(32) ? ~0U : one_of({0U, 1U, 2U, below(8)});
	server.largest_grant = std::max(server.largest_grant, reply.credits);
	if (one_in(6)) {
		exchange.garbled = exchange.may_fail = true;
		peer.send(reply.garble());
	} else if (peer.remote_invalidation && !keys.empty() && one_in(2)) {
		reply.invalidates = keys[below(keys.size())];
	}
	peer.send(reply);
	if (one_in(8))
		peer.send(reply.encode());
	// Only the first of a cause is sure to be an event.
	if (exchange.refused && !exchange.garbled && !world.disturbed && server.refusals++ == 0)
		expect_cause("call_refused");
}

void serve_one(Server &server)
{
	Peer &peer = server.peer;
	const auto chosen = server.calls.begin() + below(server.calls.size());
	const Frame call = std::move(*chosen);
	Exchange *exchange = find_exchange(call.xid);

	server.calls.erase(chosen);
	if (const auto reply = call.reads.empty() ? answer_null(call.payload) : std::nullopt) {
		server.largest_grant = std::max(server.largest_grant, 2U);
		return peer.send(Frame{.xid = call.xid, .credits = 2, .payload = reply->bytes});
	}
	REQUIRE(exchange, "a Call that nobody made");
	REQUIRE(!exchange->refused || world.disturbed, "%#x is sent again after RDMA_ERROR",
		call.xid);

	const Bytes whole = pull(peer, call);
	if (!peer.is_up())
		return;
	exchange->call.check(whole, false, "Call");
	if (exchange->always_dropped) {
		server.unanswered++;
		return;
	}
	for (u32 count = one_in(200) ? 1000 : below(3); count != 0; count--)
		peer.send(false_reply(call));
	for (u32 count = one_in(4) ? between(1, 4) : 0; count != 0; count--) {
		if (server.callbacks_out < rpcrdma_client_callback_slots())
			send_callback(server);
	}
	answer(server, call, *exchange);
}

// More than the client has room for, none of which ends in time.
void flood_with_callbacks(Server &server)
{
	for (u32 count = 0; count < 64; count++) {
		Exchange &exchange = new_exchange(16, 16);

		exchange.service_time = 100 * ms;
		server.peer.send(short_call(exchange));
	}
	REQUIRE(!server.takes_callbacks ||
			wait_for(1 * second, [&] { return !server.peer.is_up(); }),
		"a server that ignores the callback credits stays connected");
	if (server.takes_callbacks)
		expect_cause("too_many_callbacks");
}

void serve(Server server)
{
	Peer &peer = server.peer;
	const auto has_news = [&] { return !peer.is_up() || !peer.inbox.empty(); };

	peer.accept();
	while (peer.is_up()) {
		if (server.calls.empty() && server.callbacks_out == 0)
			wait(has_news);
		else if (server.calls.empty())
			REQUIRE(wait_for(200 * ms, has_news), "a callback gets no answer");
		sleep(skewed(1 * ms));
		sort_inbox(server);
		if (server.calls.empty())
			continue;
		serve_one(server);
		if (server.hangs_up && one_in(8)) {
			if (one_in(4))
				flood_with_callbacks(server);
			break;
		}
	}
	peer.close();
}

// The callbacks that come meanwhile must not cost a connection that nothing could replace.
void write_without_memory(Rig &rig)
{
	Host &client = world.hosts[client_side];

	rig.warm_up();
	client.out_of_memory++;
	rig.start_rpcs(between(1, 20), Shape::write);
	rig.finish_within(5 * second, "writeback without memory, amid callbacks");
	client.out_of_memory--;
}

// The in-tree server never answers a resend whose original nfsd still works on.
void resend_is_dropped(Rig &rig)
{
	rig.warm_up();
	rig.start_rpc(Shape::small).always_dropped = true;
	sleep(100 * ms);
	world.disturbed = true;
	rig.xprt->force_disconnect();
	sleep(100 * ms);

	const Exchange &other = rig.start_rpc(Shape::small);
	REQUIRE(wait_for(5 * second, [&] { return other.ended; }),
		"a resend that is dropped holds up all other RPCs");
	rig.cancel_one();
}

} // namespace

void bad_server()
{
	const shim_address address = {};
	const Habits habits = pick_habits();
	const bool hangs_up = world.disturbed = one_in(3);
	Rig rig(scripted_side);
	rdma_cm_id &listener = create_id([&](rdma_cm_id *id, const shim_cm_event &request) {
		Peer &peer = keep<Peer>();

		peer.announces = habits.announces;
		peer.adopt(*id, request);
		spawn("server", scripted_side,
		      [server = Server{peer, rig.has_session, hangs_up, habits}] {
			      serve(server);
		      });
		return 0;
	});

	shim_cm_listen(&listener, &address, 1);
	rig.start(false);
	if (!hangs_up && one_in(4))
		write_without_memory(rig);
	else if (!hangs_up && !rig.link.client.profile.has(narrowed) && one_in(8))
		resend_is_dropped(rig);
	else
		rig.offer_load(between(1, 24));
	rig.finish_within(hangs_up ? 10 * second : 1 * second, "a scripted server has answered");
	REQUIRE(world.disturbed || rig.attempts() == 1, "a bad Reply breaks the connection");
	sleep(200 * ms); // the callbacks that are left
	shim_cm_destroy(&listener);
}

} // namespace sim
