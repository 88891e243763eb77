// SPDX-License-Identifier: GPL-2.0-only
#include "nfs.hpp"

#include "device.hpp"
#include "svc.hpp"

namespace sim {
namespace {

// Lays a Call and the room for its Reply out as NFS's encoders do, with at most one item in each.
class Coder final : public Procedure {
public:
	Coder(Exchange &exchange, bool is_plain);

	void encode(shim_request &request, u8 *call, u8 *reply) override;
	void decode(const shim_xdr &reply, u32 length) override;

	bool pages_are_mapped() const override
	{
		return call_pages_.is_mapped() || reply_pages_.is_mapped();
	}

	// The Reply is larger than the room for it.
	void underestimate();

private:
	void encode_call(shim_xdr &buffer, u8 *memory);

	Exchange &exchange_;
	shim_request flags_{};
	PageVector call_pages_;
	PageVector call_tail_;
	PageVector reply_pages_;
	u32 call_base_ = pick_base();
	u32 reply_base_ = pick_base();
	u32 reply_head_ = 0;
	u32 head_slack_ = 0;
	u32 reply_room_ = 0; // in pages
	bool may_be_cut_ = false;

	static u32 pick_base()
	{
		return one_of({0U, 0U, below(page_size), below(page_size),
			       page_size - between(1, 8), below(size_t(3) * page_size)});
	}
};

Coder::Coder(Exchange &exchange, bool is_plain) : exchange_(exchange)
{
	const Message &call = exchange.call;
	const Message &reply = exchange.reply;

	xid = exchange.xid;
	flags_.payload_wrapped = exchange.wrapped;
	flags_.send_pages_eligible = !call.items.empty() && (is_plain || !one_in(8));
	flags_.send_pages_transient = exchange.wrapped && !call.items.empty() && one_in(2);
	call_size = call.size() - (call.items.empty() ? 0 : call.items[0].length & ~3U) + 4;
	reply_size = reply.size() + (one_in(2) ? 0 : 4 * below(100));
	reply_head_ = reply_size;

	// rpc_prepare_reply_pages(). Its estimate can be high, but NFS then has nothing after the
	// item.
	if (!reply.items.empty()) {
		const Item item = reply.items[0];

		reply_head_ = item.offset;
		head_slack_ = item.end() == reply.size() && one_in(2) ? 4 * below(40) : 0;
		reply_size += head_slack_ + 4 - padded(item.length);
		reply_room_ = std::max(
			item.length,
			one_of({0U, pick_size(MiB), std::min(item.length + below(4), MiB)}));
	} else if (!is_plain && one_in(8)) {
		// An error where data was expected.
		reply_size += 4;
		reply_room_ = pick_size(MiB);
	}
	flags_.receive_pages_eligible = reply_room_ != 0 && !one_in(4);
	flags_.receive_pages_sparse =
		reply_room_ != 0 && !flags_.receive_pages_eligible && one_in(2);
	if (flags_.receive_pages_sparse)
		program = 100227; // NFSv3's GETACL
}

void Coder::underestimate()
{
	const u32 length = exchange_.reply.items.at(0).length;

	reply_room_ = (length - std::min(length, one_of({1U, 4U, 8U, below(length)}))) & ~3U;
	may_be_cut_ = true;
	if (one_in(2)) {
		exchange_.may_fail = true;
		return;
	}
	// For these the transport makes room itself.
	program = 100003;
	version = 4;
	index = length > 64 * KiB ? LAYOUT_NFS4_GETACL
				  : one_of({LAYOUT_NFS4_GETXATTR, LAYOUT_NFS4_LISTXATTRS});
	flags_.receive_pages_eligible = false;
}

// xdr_write_pages(). gss_wrap_req_priv() makes new pages each time, and moves the tail there too.
void Coder::encode_call(shim_xdr &buffer, u8 *memory)
{
	const Message &call = exchange_.call;

	buffer = {.head = memory, .head_length = call.size()};
	if (!call.items.empty()) {
		const Item item = call.items[0];

		buffer.head_length = item.offset;
		buffer.tail = memory + item.offset + item.length % 4;
		buffer.tail_length = call.size() - item.offset - item.length;
		if (flags_.send_pages_transient) {
			shim_xdr tail{};

			call_pages_.clear();
			call_tail_.clear();
			call_tail_.attach(tail, 0, page_size);
			buffer.tail = tail.pages[0]->bytes;
		}
		call_pages_.attach(buffer, call_base_, item.length);
	}
	write_xdr(buffer, call.bytes);
}

// The estimate of the head may differ from one encoding to the next, as au_ralign does.
void Coder::encode(shim_request &request, u8 *call, u8 *reply)
{
	const u32 head = reply_head_ + (one_in(4) ? 0 : head_slack_);

	request = flags_;
	request.xid = xid;
	encode_call(request.send, call);
	request.receive = {.head = reply, .head_length = reply_size};
	if (reply_room_ != 0) {
		// xdr_inline_pages()
		request.receive = {.head = reply,
				   .tail = reply + head,
				   .head_length = head,
				   .tail_length = reply_size - head};
		reply_pages_.attach(request.receive, reply_base_, reply_room_,
				    flags_.receive_pages_sparse);
	}
	trace("encoded %#x: Call %u+%u+%u, room %u+%u+%u, Reply %u, wrapped %d", xid,
	      request.send.head_length, request.send.page_length, request.send.tail_length,
	      request.receive.head_length, reply_room_, request.receive.tail_length,
	      exchange_.reply.size(), exchange_.wrapped);
}

// xdr_realign_pages() shifts bytes but keeps their order, so the stream is what counts.
void Coder::decode(const shim_xdr &reply, u32 length)
{
	Bytes received = read_xdr(reply, length);

	if (exchange_.garbled)
		return;
	REQUIRE(length % 4 == 0, "rpc_decode_header() refuses a Reply of %u bytes", length);
	if (exchange_.pad_miscounted && length == exchange_.reply.size() + 4)
		received.resize(length - 4);
	exchange_.reply.check(received, may_be_cut_, "Reply");
}

Exchange &pick_exchange(Shape shape)
{
	const auto noise = [&] {
		return shape == Shape::any && one_in(12) ? pick_size(12 * KiB) : between(16, 300);
	};
	const u32 call_noise = noise();
	Exchange &exchange = new_exchange(call_noise, noise());
	const auto add_item = [](Message &message, u32 length) {
		message.add_item(std::min(length, max_message - message.size() - 256));
		if (one_in(3))
			add_noise(message.bytes, 4 * between(1, 32));
	};

	exchange.service_time = one_in(2) ? 0 : skewed(2 * ms);
	if (shape == Shape::write || (shape == Shape::any && one_in(2)))
		add_item(exchange.call, pick_size(MiB));
	if (shape == Shape::any && one_in(2))
		add_item(exchange.reply, pick_size(MiB));
	exchange.wrapped = shape != Shape::small && one_in(5);
	exchange.to_defer = shape == Shape::any && one_in(10);
	exchange.cached = exchange.reply.items.empty() && one_in(2);
	return exchange;
}

// svc_process_bc()
void serve_callback(rpc_rqst &request)
{
	shim_request &encoded = request.encoded;
	const Exchange *exchange = find_exchange(encoded.xid);
	rpc_xprt &xprt = *request.xprt;

	REQUIRE(exchange, "a callback that nobody made");
	sleep(exchange->service_time);
	if (!exchange->garbled)
		exchange->call.check(read_xdr(encoded.receive, length_of(encoded.receive)), false,
				     "Callback");
	encoded.send.head_length = exchange->reply.size();
	write_xdr(encoded.send, exchange->reply.bytes);
	rpc_task().reply_to_callback(request);
	xprt.put();
}

void run_callback_service(rpc_xprt &xprt)
{
	for (;;) {
		wait([&] { return !xprt.callbacks.empty() || !xprt.has_callback_service; });
		if (xprt.callbacks.empty())
			return;
		spawn("callback", client_side,
		      [request = xprt.callbacks.back()] { serve_callback(*request); });
		xprt.callbacks.pop_back();
	}
}

Exchange &new_callback(u32 max_payload)
{
	const auto noise = [&] { return one_in(4) ? max_payload - 8 : below(max_payload - 8); };
	const u32 call_noise = noise();
	Exchange &exchange = new_exchange(call_noise, noise());

	exchange.service_time = skewed(2 * ms);
	return exchange;
}

} // namespace

// nfsd4_run_cb_work(). rpc_create() reuses the sender of a connection.
void call_back(svc_xprt &connection, Exchange &exchange)
{
	static bool creating;
	rpc_xprt *sender = nullptr;

	wait([] { return !creating; });
	creating = true;
	if (connection.sender)
		(sender = connection.sender)->references++;
	else if (rpcrdma_sender_create(connection.server,
				       reinterpret_cast<xprt_create *>(&connection), &sender) != 0)
		REQUIRE(world.disturbed, "no callback sender");
	creating = false;
	if (!sender)
		return;

	Coder coder(exchange, true);
	rpc_task task;
	task.soft = task.no_connect = true;
	task.initial_timeout = 3 * second;
	const int status = task.call(*sender, coder);
	REQUIRE(status == 0 || world.disturbed || exchange.may_fail, "callback %#x fails with %d",
		exchange.xid, status);
	sender->put();
}

void Mount::mount()
{
	while (const int error = rpcrdma_client_create(nullptr, &xprt)) {
		REQUIRE(error == -ENOMEM && world.disturbed, "cannot mount: error %d", error);
		sleep(100 * ms);
	}
	if (!has_session)
		return;
	xprt->has_callback_service = true;
	without_sleeping(rpcrdma_client_callback_enable, xprt->client, 1);
	REQUIRE(rpcrdma_client_callback_slots() != 0, "a session without callback slots");
	spawn("callback service", client_side, [this] { run_callback_service(*xprt); });
}

void Mount::unmount()
{
	u64 statistics[SHIM_MOUNTSTATS_FIELDS];
	constexpr u32 sends_column = 5;

	while (cancel_one()) {
	}
	REQUIRE(wait_for(2 * second, [this] { return tasks.empty(); }),
		"a cancelled RPC does not end");

	const u64 sends = xprt->counters.sends;
	without_sleeping(rpcrdma_client_statistics, xprt->client, statistics);
	REQUIRE(statistics[sends_column] == sends, "mountstats is out of order");
	if (has_session)
		without_sleeping(rpcrdma_client_callback_disable, xprt->client, 1);
	xprt->has_callback_service = false;

	const Time start = now();
	xprt->put();
	REQUIRE(now() - start < 1 * second, "the transport holds up the unmount");
	// A request to a server that may be Ganesha stays until it is answered, and with it the
	// module.
	wait_for(120 * second, [] { return !has_unanswered_request(); });
	REQUIRE(wait_for(1 * second, [this] { return xprt->freed; }),
		"the transport outlives its mount");
}

Exchange &Mount::start_rpc(Shape shape)
{
	Exchange &exchange = pick_exchange(shape);
	rpc_task &task = keep<rpc_task>();

	exchange.to_drop = lossy && one_in(8);
	task.soft = soft;
	task.no_retransmit_timeout = task.movable = has_session;
	task.initial_timeout = timeout;
	tasks.push_back(&task);
	spawn("rpc", client_side, [this, &exchange, &task, shape] {
		Coder coder(exchange, shape != Shape::any);

		if (!exchange.reply.items.empty() && exchange.reply.items[0].length > 8 &&
		    one_in(30))
			coder.underestimate();

		const int status = task.call(*xprt, coder);
		trace("%#x ends with %d", exchange.xid, status);
		// xprt_transmit() also gives the lock's holder the signal of a task ahead of it.
		REQUIRE(status == 0 || status == moved ||
				(status == signalled && world.keys_withdrawn) ||
				(status == -EIO && exchange.may_fail) ||
				(status == -ETIMEDOUT && soft && world.disturbed),
			"RPC %#x fails with %d", exchange.xid, status);
		exchange.ended = true;
		world.rpcs_ended++;
		std::erase(tasks, &task);
	});
	return exchange;
}

// Now and then one is larger than the client allows.
void Mount::start_callback()
{
	svc_xprt *connection = newest_connection();

	if (!connection || !has_session)
		return;
	connection->references++;
	callbacks_running++;

	Exchange &exchange =
		new_callback(without_sleeping(rpcrdma_client_callback_payload, xprt->client));
	if (one_in(10)) {
		Message &message = one_in(2) ? exchange.call : exchange.reply;

		add_noise(message.bytes, std::min(4 * between(1, 300), page_size - message.size()));
		exchange.may_fail = true;
	}
	spawn("nfsd callback", server_side, [this, connection, &exchange] {
		call_back(*connection, exchange);
		connection->put();
		callbacks_running--;
	});
}

// rpc_ping()
int Mount::ping()
{
	Coder coder(pick_exchange(Shape::small), true);
	rpc_task task;

	task.soft = task.soft_connect = true;
	task.initial_timeout = timeout;
	return task.call(*xprt, coder);
}

bool Mount::cancel_one()
{
	const size_t first = below(tasks.size());

	for (size_t offset = 0; offset < tasks.size(); offset++) {
		rpc_task &task = *tasks[(first + offset) % tasks.size()];

		if (task.final_status == 0) {
			world.disturbed = world.keys_withdrawn = true;
			task.signal();
			return true;
		}
	}
	return false;
}

} // namespace sim
