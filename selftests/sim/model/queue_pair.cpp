// SPDX-License-Identifier: GPL-2.0-only
// Queue pairs. Each has a fibre that plays the hardware, for as long as it has work.
#include "exchange.hpp"
#include "verbs.hpp"

using namespace sim;

namespace {

// enum ib_rnr_timeout: from 10 us at code 1 it doubles with every second code. 0 stands for 32.
Time not_ready_delay(u32 code)
{
	code = code == 0 ? 32 : code;
	return code == 1 ? 10 * us : (code % 2 == 0 ? 20 * us : 30 * us) << (code / 2 - 1);
}

bool is_iwarp(const ib_qp &qp)
{
	return qp.pd->device->profile.limits.iwarp;
}

// Only a Reply that had to wait for its mapping is started by the poll. A probe has no data.
void check_poster(const shim_send_wr &request)
{
	const bool writes_data = request.opcode == SHIM_OP_WRITE && request.sge_count != 0 &&
				 request.sges[0].length != 0;

	REQUIRE(!writes_data || this_host().has_failed_to_map ||
			strcmp(current().name, "rpcrdma_poll") != 0,
		"the poll posts the data of a Reply, which ties a connection to one CPU");
}

// Of a failed completion, only the id, the status and the queue pair mean anything.
void complete(ib_qp &qp, WorkQueue &queue, shim_wc completion)
{
	const u64 number = queue.completed++;
	const shim_send_wr &request = queue.at(number).request;

	if (completion.status != SHIM_WC_SUCCESS)
		completion.opcode = completion.length = completion.flags = u32(random_bits());
	else if (&queue == &qp.sends && !(request.flags & SHIM_SEND_SIGNALLED))
		return;
	completion.id = request.id;
	add_completion(qp, queue, number, completion);
}

void enqueue(ib_qp &qp, WorkQueue &queue, const shim_send_wr &request, shim_direction direction)
{
	WorkRequest &entry = queue.entries.emplace_back();

	entry.request = request;
	entry.number = queue.posted() - 1;
	entry.sges.assign(request.sges, request.sges + request.sge_count);
	for (const shim_sge &sge : entry.sges) {
		if (sge.length == 0 && qp.pd->device->profile.has(needs_sge_for_empty_write))
			continue;
		REQUIRE(sge.length != 0, "an empty SGE, which mlx5 takes for 2 GiB");
		// On iWARP the response to a Read is a remote write: rdma_rw_io_needs_mr().
		if (request.opcode == SHIM_OP_READ && is_iwarp(qp))
			continue;
		REQUIRE(sge.key == qp.pd->local_key, "an SGE with a wrong key");
		entry.lent.push_back({sge.address, sge.length});
	}
	dma_lend(qp.pd->device, entry.lent, direction);
}

// The response lands as late as it can, just before the completion.
void place_response(ib_qp &qp, const WorkRequest &read)
{
	if (!is_iwarp(qp))
		return dma_write(qp.pd->device, read.lent, read.response);

	const shim_sge &sge = read.sges.at(0);
	const auto sink =
		translate(*qp.pd, sge.key, {sge.address, sge.length}, SHIM_ACCESS_REMOTE_WRITE);
	REQUIRE(sink, "an iWARP Read into memory that is not registered for it");
	dma_write(qp.pd->device, sink.value_or(Extents{}), read.response);
}

// The peer's parameters set how often we retry when it has no Receive: cm_init_qp_rts_attr().
// iWARP leaves retries to TCP, which outlasts any cut here.
u32 transmit_with_retries(ib_qp &qp, Packet &packet)
{
	const u32 patience = qp.id->peer->parameters.not_ready_retries;
	const Time delay_if_not_ready =
		not_ready_delay(qp.id->peer->parameters.not_ready_timer_code);
	const Time ack_timeout = Time(4096) << qp.id->parameters.ack_timeout_exponent;

	for (u32 silences = 0, refusals = 0; !qp.broken;) {
		const Ack ack = qp.transmit(packet);

		if (ack == Ack::done)
			return SHIM_WC_SUCCESS;
		if (ack == Ack::refused)
			return remote_access_error;
		if (ack == Ack::not_ready && ++refusals > patience && patience != endless_retries)
			return not_ready_retries_exceeded;
		if (ack == Ack::silence && ++silences > qp.id->parameters.retries + 1U &&
		    !(is_iwarp(qp) && qp.id->link->cuts != 0))
			return retries_exceeded;
		wait_for(ack == Ack::silence ? ack_timeout : delay_if_not_ready,
			 [&] { return qp.broken; });
	}
	return SHIM_WC_FLUSHED;
}

u32 transfer(ib_qp &qp, WorkRequest &entry)
{
	const shim_send_wr &request = entry.request;
	const bool is_rdma = request.opcode == SHIM_OP_READ || request.opcode == SHIM_OP_WRITE;
	Packet packet{request.opcode, is_rdma ? request.remote.key : request.invalidate_key,
		      request.remote.address};
	size_t length = 0;

	for (const shim_sge &sge : entry.sges)
		length += sge.length;
	packet.bytes.resize(length);
	if (request.opcode != SHIM_OP_READ)
		dma_read(qp.pd->device, entry.lent, packet.bytes);

	const u32 status = transmit_with_retries(qp, packet);
	if (packet.opcode == SHIM_OP_READ && !qp.broken) // or else the entry may be gone
		entry.response = std::move(packet.bytes);
	return status;
}

void execute(ib_qp &qp)
{
	WorkRequest &entry = qp.sends.at(qp.sends.executed);
	const shim_send_wr request = entry.request;
	u32 status = SHIM_WC_SUCCESS;

	if (request.opcode == SHIM_OP_REGISTER)
		register_region(request);
	else if (request.opcode == SHIM_OP_INVALIDATE)
		REQUIRE(invalidate(*qp.pd, request.invalidate_key), "invalidation of a wrong key");
	else
		status = transfer(qp, entry);
	trace("executed request %lld, opcode %d, status %u", request.id, request.opcode, status);
	if (qp.broken)
		return;
	entry.status = status;
	entry.acknowledged = now() + (springs(Trap::late_completion) ? 20 * ms : skewed(100 * us));
	qp.sends.executed++;
}

bool can_execute(ib_qp &qp)
{
	WorkQueue &sends = qp.sends;

	if (sends.executed == sends.posted())
		return false;
	if (sends.completed == sends.executed)
		return true;
	return sends.at(sends.executed - 1).status == SHIM_WC_SUCCESS &&
	       !(qp.pd->device->profile.has(fenced_invalidation) &&
		 sends.at(sends.executed).request.opcode == SHIM_OP_INVALIDATE);
}

void acknowledge(ib_qp &qp)
{
	const WorkRequest &entry = qp.sends.at(qp.sends.completed);

	if (entry.status != SHIM_WC_SUCCESS)
		return break_queue_pair(qp, entry.status);
	if (entry.request.opcode == SHIM_OP_READ && qp.pd->device->profile.has(overtakes_reads)) {
		qp.late_reads.push_back(entry);
		qp.late_reads.back().acknowledged = now() + skewed(200 * us);
		qp.sends.completed++;
		return;
	}
	if (entry.request.opcode == SHIM_OP_READ)
		place_response(qp, entry);
	complete(qp, qp.sends, {});
}

// siw_qp_sq_process() completes other requests at once, and siw_rdmap_complete() a Read later.
void complete_late_read(ib_qp &qp)
{
	const WorkRequest read = std::move(qp.late_reads.front());

	qp.late_reads.pop_front();
	place_response(qp, read);
	if (read.request.flags & SHIM_SEND_SIGNALLED)
		add_completion(qp, qp.sends, read.number, {.id = read.request.id});
}

// rxe's flush_send_queue() and flush_recv_queue(): in order, and signalled or not. The two queues
// keep no order with each other.
void flush_some(ib_qp &qp)
{
	const bool has_sends = qp.sends.completed != qp.sends.posted();
	const bool has_receives = qp.receives.completed != qp.receives.posted();
	const bool blames_send = qp.first_error != SHIM_WC_FLUSHED;
	WorkQueue &queue =
		has_sends && (!has_receives || blames_send || one_in(2)) ? qp.sends : qp.receives;

	for (u32 count = between(1, 64); count != 0 && queue.completed != queue.posted(); count--) {
		complete(qp, queue, {.status = qp.first_error});
		qp.first_error = SHIM_WC_FLUSHED;
	}
}

// The queue pair may already be destroyed when this starts.
void run_hardware(ib_qp &qp)
{
	WorkQueue &sends = qp.sends;
	const auto has_work = [&] {
		return sends.completed != sends.posted() ||
		       qp.receives.completed != qp.receives.posted();
	};

	while (!qp.broken) {
		const Time due = sends.completed == sends.executed
					 ? never
					 : sends.at(sends.completed).acknowledged;
		const Time read_due =
			qp.late_reads.empty() ? never : qp.late_reads.front().acknowledged;

		if (read_due <= now())
			complete_late_read(qp);
		else if (due <= now())
			acknowledge(qp);
		else if (can_execute(qp))
			execute(qp);
		else if (std::min(due, read_due) == never)
			return;
		else
			wait_until(std::min(due, read_due),
				   [&] { return qp.broken || can_execute(qp); });
		step();
	}
	while (qp.flushes_late && !qp.destroyed && has_work()) {
		flush_some(qp);
		step();
	}
}

void wake_hardware(ib_qp &qp)
{
	if (std::exchange(qp.has_fibre, true))
		return;
	spawn("device", qp.id->side, [&qp] {
		run_hardware(qp);
		qp.has_fibre = false;
	});
}

// rxe_queue_init(), for the queue and for its completions.
u64 bytes_of_queues(const shim_qp_shape &shape)
{
	const u64 sends = std::bit_ceil(shape.send_depth + 1);
	const u64 receives = std::bit_ceil(shape.receive_depth + 1);

	return sends * (std::bit_ceil(208 + 16 * shape.send_sges) + 128) + receives * (64 + 128);
}

bool is_short_message(const Bytes &bytes, u32 direction)
{
	return bytes.size() >= 36 && slice(bytes, 12, 16) == Bytes(16) &&
	       word_at(bytes, 32) == direction;
}

// RFC 8166 section 3.3.1. One Receive is beyond any grant, for the Reply to a callback. iWARP
// retries no Send, so there another is for the credit of a cancelled RPC.
void check_grant(ib_qp &qp, const WorkRequest &send)
{
	Bytes bytes(std::min(send.sges.at(0).length, 36U));

	dma_read(qp.pd->device, send.lent, bytes);
	if (is_short_message(bytes, 0) || qp.post_failed || qp.id->state == closing)
		return;

	const u32 credits = word_at(bytes, 8);
	const u64 spares = qp.pd->device->profile.limits.iwarp ? 2 : 1;
	qp.replies++;
	REQUIRE(credits != 0 && qp.replies + credits + std::max<u64>(qp.callback_replies, spares) <=
					qp.receives.posted(),
		"Reply %llu grants %u credits, and %llu Receives were posted", qp.replies, credits,
		qp.receives.posted());
}

Ack refuse(ib_qp &qp, const Packet &packet)
{
	REQUIRE(world.keys_withdrawn || qp.peer->id->side == scripted_side,
		"opcode %d of %zu bytes at %#llx is refused under key %#x", packet.opcode,
		packet.bytes.size(), packet.address, packet.key);
	break_queue_pair(qp);
	raise_queue_event(qp, SHIM_QUEUE_ACCESS_ERROR);
	return Ack::refused;
}

Ack receive_send(ib_qp &qp, const Packet &packet)
{
	const bool conforming = qp.peer->id->side != scripted_side;
	const bool invalidates = packet.opcode == SHIM_OP_SEND_WITH_INVALIDATE;

	if (qp.receives.completed == qp.receives.posted()) {
		REQUIRE(!conforming || qp.post_failed || qp.id->state == closing,
			"a Send finds no Receive");
		return Ack::not_ready;
	}

	const WorkRequest &entry = qp.receives.at(qp.receives.completed);
	if (packet.bytes.size() > entry.sges.at(0).length) {
		REQUIRE(!conforming, "a Send of %zu bytes overflows its Receive",
			packet.bytes.size());
		complete(qp, qp.receives, {.status = local_length_error});
		break_queue_pair(qp);
		return Ack::refused;
	}
	if (invalidates && !invalidate(*qp.pd, packet.key))
		return refuse(qp, packet);
	qp.callback_replies += conforming && is_short_message(packet.bytes, 1) ? 1 : 0;
	dma_write(qp.pd->device, entry.lent, packet.bytes);
	complete(qp, qp.receives,
		 {.length = u32(packet.bytes.size()),
		  .invalidated_key = invalidates ? packet.key : u32(random_bits()),
		  .flags = invalidates ? SHIM_WC_WITH_INVALIDATE : 0});
	return Ack::done;
}

// In the error state a driver builds no request.
void check_quirks(const ib_qp &qp, const shim_send_wr &request)
{
	constexpr u64 reserved_id = 0x46454e43;
	const Profile &profile = qp.pd->device->profile;
	const bool is_write = request.opcode == SHIM_OP_WRITE;
	const bool is_empty = request.sge_count == 0;

	REQUIRE(!profile.has(reads_first_sge_if_any) || !is_write || !is_empty || !request.sges,
		"an empty Write points to an SGE, which the driver sends");
	REQUIRE(!profile.has(reads_first_sge_always) || !is_empty ||
			(request.opcode != SHIM_OP_READ && !(is_write && request.next)),
		"the driver reads an SGE that is not there");
	REQUIRE(!profile.has(needs_sge_for_empty_write) || !is_write || !is_empty || qp.broken,
		"a Write without an SGE, which the adapter refuses");
	REQUIRE(!profile.has(reserves_an_id) || request.id > reserved_id,
		"the ids count up to one whose completion the driver swallows");
	REQUIRE(!profile.has(refuses_invalidation) || request.opcode != SHIM_OP_INVALIDATE,
		"an invalidation, which the driver refuses");
}

bool post_fails(ib_qp &qp, Trap trap)
{
	REQUIRE(!qp.destroyed, "a post to a destroyed queue pair");
	if (!springs(trap))
		return false;
	qp.post_failed = true;
	return true;
}

} // namespace

Ack ib_qp::receive(Packet &packet)
{
	if (!heard && id->stage == rdma_cm_id::handshake &&
	    pd->device->profile.has(first_packet_event))
		raise_queue_event(*this, SHIM_QUEUE_FIRST_PACKET);
	heard = true;
	if (packet.opcode != SHIM_OP_READ && packet.opcode != SHIM_OP_WRITE)
		return receive_send(*this, packet);
	if (packet.bytes.empty()) // rxe's check_rkey()
		return pd->device->profile.has(refuses_empty_writes) ? Ack::refused : Ack::done;

	const bool is_read = packet.opcode == SHIM_OP_READ;
	const auto extents =
		translate(*pd, packet.key, {packet.address, u32(packet.bytes.size())},
			  is_read ? SHIM_ACCESS_REMOTE_READ : SHIM_ACCESS_REMOTE_WRITE);
	if (!extents || (is_read && id->parameters.incoming_reads == 0))
		return refuse(*this, packet);
	if (!is_read && pd->device->profile.has(writes_outlive_keys)) {
		sleep(skewed(200 * us));
		if (destroyed)
			return Ack::silence;
	}
	if (is_read)
		dma_read(pd->device, *extents, packet.bytes);
	else
		dma_write(pd->device, *extents, packet.bytes);
	return Ack::done;
}

void ib_qp::stop()
{
	broken = true;
	wake_hardware(*this);
}

void sim::reclaim(ib_qp &qp, WorkQueue &queue, u64 end)
{
	for (; queue.reclaimed < end; queue.reclaimed++) {
		dma_return(qp.pd->device, queue.entries.front().lent);
		if (queue.entries.front().request.opcode == SHIM_OP_REGISTER)
			forget_registration(*qp.pd, queue.entries.front().request);
		queue.entries.pop_front();
	}
}

void sim::raise_queue_event(ib_qp &qp, u32 type)
{
	interrupt(*qp.receives.cq, [&qp, type] {
		if (!qp.destroyed || type == SHIM_QUEUE_CQ_ERROR)
			rpcrdma_queue_event(qp.id->connection, type);
		note_queue_event(*qp.id, type);
	});
}

void sim::break_queue_pair(ib_qp &qp, u32 status)
{
	if (!qp.broken)
		qp.first_error = status;
	qp.stop();
}

// rdma_create_qp()
int shim_cm_create_qp(rdma_cm_id *id, ib_pd *pd, ib_cq *sends, ib_cq *receives,
		      shim_qp_shape *shape, ib_qp **qp)
{
	const Profile &profile = id->device->profile;

	REQUIRE(pd->device == id->device && sends->device == id->device &&
			receives->device == id->device,
		"a queue pair with another device's protection domain or completion queue");
	REQUIRE(std::max(shape->send_depth, shape->receive_depth) <=
				profile.limits.max_queue_depth &&
			shape->send_sges <= profile.limits.max_send_sges,
		"a queue pair beyond the device's limits");
	*qp = nullptr;
	if (world.firmware_time != 0) {
		world.firmware_busy_until =
			std::max(world.firmware_busy_until, now()) + world.firmware_time;
		sleep(world.firmware_busy_until - now());
	}
	if (!may_create() || shape->send_depth > profile.real_send_depth)
		return -ENOMEM;

	ib_qp &made = keep<ib_qp>();
	made.id = id;
	made.flushes_late = !profile.has(flushes_nothing_late);
	made.pd = pd;
	made.sends.cq = sends;
	made.receives.cq = receives;
	made.bytes = id->side == server_side ? bytes_of_queues(*shape) : 0;
	world.server_bytes += made.bytes;
	// mlx5's calc_sq_size() gives a request what its entry has room for.
	shape->send_sges = between(shape->send_sges, profile.limits.max_send_sges);
	made.shape = *shape;
	pd->users++;
	sends->users++;
	receives->users++;
	if (id->side == client_side && !id->is_knock)
		id->mount->queue_pair = &made;
	id->endpoint = *qp = id->qp = &made;
	return 0;
}

// mlx5's destroy_qp_common() takes the queue pair's completions with it.
void shim_cm_destroy_qp(rdma_cm_id *id)
{
	ib_qp &qp = *id->qp;

	might_sleep();
	qp.broken = qp.destroyed = true;
	qp.destroyed_at = now();
	reclaim(qp, qp.sends, qp.sends.posted());
	reclaim(qp, qp.receives, qp.receives.posted());
	disarm_regions(*qp.pd);
	for (ib_cq *cq : {qp.sends.cq, qp.receives.cq}) {
		cq->entries.clear();
		wait([&] { return cq->handlers == 0; });
		cq->users--;
	}
	qp.pd->users--;
	world.server_bytes -= qp.bytes;
	id->qp = nullptr;
	sleep(skewed(20 * us));
}

int shim_qp_post_send(ib_qp *qp, const shim_send_wr *first)
{
	step();
	REQUIRE((qp->connected || qp->broken) && qp->id->state >= established,
		"a Send is posted before the handshake");
	for (const shim_send_wr *request = first; request; request = request->next) {
		const bool is_read = request->opcode == SHIM_OP_READ;

		if (post_fails(*qp, Trap::post_send))
			return -ENOMEM;
		REQUIRE(qp->sends.entries.size() < qp->shape.send_depth,
			"the Send Queue overflows");
		REQUIRE(request->sge_count <= qp->shape.send_sges, "too many SGEs");
		REQUIRE(!is_read ||
				request->sge_count <= qp->pd->device->profile.limits.max_read_sges,
			"too many SGEs for a Read");
		REQUIRE(!is_read || qp->id->parameters.outgoing_reads != 0, "no Reads were agreed");
		check_poster(*request);
		check_quirks(*qp, *request);
		if (request->opcode == SHIM_OP_REGISTER)
			prepare_registration(*qp->pd, *request);
		enqueue(*qp, qp->sends, *request, is_read ? SHIM_FROM_DEVICE : SHIM_TO_DEVICE);
		if (qp->id->side == server_side &&
		    (request->opcode == SHIM_OP_SEND ||
		     request->opcode == SHIM_OP_SEND_WITH_INVALIDATE))
			check_grant(*qp, qp->sends.entries.back());
		wake_hardware(*qp);
	}
	step();
	return 0;
}

int shim_qp_post_recv(ib_qp *qp, const shim_recv_wr *first)
{
	step();
	for (const shim_recv_wr *request = first; request; request = request->next) {
		if (post_fails(*qp, Trap::post_receive))
			return -ENOMEM;
		REQUIRE(qp->receives.entries.size() < qp->shape.receive_depth,
			"the Receive Queue overflows");
		REQUIRE(request->sge_count <= 1, "too many SGEs for a Receive");
		enqueue(*qp, qp->receives,
			{.id = request->id, .sges = request->sges, .sge_count = request->sge_count},
			SHIM_FROM_DEVICE);
		if (qp->broken)
			wake_hardware(*qp);
	}
	step();
	return 0;
}

int shim_qp_set_error(ib_qp *qp)
{
	might_sleep();
	REQUIRE(!qp->destroyed, "use of a destroyed queue pair");
	if (springs(Trap::set_error))
		return -EIO;
	break_queue_pair(*qp);
	return 0;
}
