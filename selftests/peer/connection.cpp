// SPDX-License-Identifier: GPL-2.0-only
#include "connection.hpp"

#include <algorithm>
#include <iostream>

namespace {

constexpr uint32_t max_sends = 255;
constexpr uint32_t max_receives = 255;
constexpr uint8_t reads_in_flight = 16;
// For a missing Receive this means without end, so a script can stall the other end's Send Queue.
constexpr uint8_t retries = 7;
constexpr uint8_t retry_after_164_ms = 28;
constexpr size_t min_scratch_size = 16 << 10;
// Soft-RoCE passes on the kernel's own flag, which means something else to libibverbs.
constexpr unsigned with_invalidate = IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK;
enum WorkId : uint64_t { receive_id, send_id };

} // namespace

Memory::Memory(ibv_pd *domain, size_t size, uint8_t fill)
	: bytes(size, fill), region(must(ibv_reg_mr(domain, bytes.data(), size,
						    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND),
					 "registering memory"))
{
}

Memory::~Memory()
{
	if (window)
		ibv_dealloc_mw(window);
	ibv_dereg_mr(region);
}

Connection::Connection(unsigned number, rdma_cm_id *id, Terms terms)
	: number_(number), id_(id), terms_(std::move(terms)),
	  channel_(must(ibv_create_comp_channel(id->verbs), "creating a channel")),
	  completions_(
		  must(ibv_create_cq(id->verbs, max_sends + max_receives, nullptr, channel_, 0),
		       "creating a completion queue"))
{
	ibv_qp_init_attr attributes{};

	attributes.send_cq = attributes.recv_cq = completions_;
	attributes.cap = {max_sends, max_receives, 1, 1, 0};
	attributes.qp_type = IBV_QPT_RC;
	must(rdma_create_qp(id_, nullptr, &attributes), "creating a queue pair");
	must(ibv_req_notify_cq(completions_, 0), "arming");
	keep_receives_posted(terms_.receives);
}

// Windows hold on to the queue pair that bound them.
Connection::~Connection()
{
	rdma_disconnect(id_);
	exposed_.clear();
	rdma_destroy_qp(id_);
	receive_memory_.clear();
	scratch_.reset();
	ibv_destroy_cq(completions_);
	ibv_destroy_comp_channel(channel_);
	rdma_destroy_id(id_);
}

void Connection::handshake(int (*connect_or_accept)(rdma_cm_id *, rdma_conn_param *))
{
	rdma_conn_param parameters{};

	parameters.private_data = terms_.private_data.data();
	parameters.private_data_len = terms_.private_data.size();
	parameters.responder_resources = parameters.initiator_depth = reads_in_flight;
	parameters.retry_count = parameters.rnr_retry_count = retries;
	must(connect_or_accept(id_, &parameters), "the handshake");
}

// With the default of 655 ms, a soft-RoCE sender times out between its retries and soon gives up.
void Connection::on_established()
{
	ibv_qp_attr attributes{};

	attributes.min_rnr_timer = retry_after_164_ms;
	must(ibv_modify_qp(id_->qp, &attributes, IBV_QP_MIN_RNR_TIMER), "setting the RNR timer");
}

void Connection::keep_receives_posted(uint32_t count)
{
	const size_t owned = idle_.size() + posted_.size();
	const size_t size = terms_.receive_size;

	if (count > owned) {
		Memory &memory = receive_memory_.emplace_back(id_->pd, (count - owned) * size, 0);

		for (size_t at = 0; at < memory.bytes.size(); at += size)
			idle_.push_back({&memory.bytes[at], memory.region->lkey});
	}
	terms_.receives = count;
	post_receives();
}

void Connection::post_receives()
{
	while (posted_.size() < terms_.receives) {
		const Buffer buffer = idle_.front();
		ibv_sge place = {reinterpret_cast<uint64_t>(buffer.bytes), terms_.receive_size,
				 buffer.key};
		ibv_recv_wr request = {receive_id, nullptr, &place, 1};
		ibv_recv_wr *refused = nullptr;

		must(ibv_post_recv(id_->qp, &request, &refused), "posting a Receive");
		idle_.pop_front();
		posted_.push_back(buffer);
	}
}

void Connection::vanish()
{
	ibv_qp_attr attributes{};

	attributes.qp_state = IBV_QPS_ERR;
	must(ibv_modify_qp(id_->qp, &attributes, IBV_QP_STATE), "stopping the queue pair");
}

const Memory &Connection::expose(size_t size, uint8_t fill)
{
	Memory &memory = exposed_.emplace_back(id_->pd, size, fill);
	ibv_send_wr request{};

	memory.window = must(ibv_alloc_mw(id_->pd, IBV_MW_TYPE_2), "allocating a window");
	request.opcode = IBV_WR_BIND_MW;
	request.bind_mw = {memory.window,
			   memory.window->rkey,
			   {memory.region, memory.address(), size,
			    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE}};
	perform({&request, 1});
	return memory;
}

std::span<uint8_t> Connection::exposed(uint64_t address, size_t length)
{
	for (Memory &memory : exposed_) {
		if (address >= memory.address() &&
		    address + length <= memory.address() + memory.bytes.size())
			return std::span(memory.bytes).subspan(address - memory.address(), length);
	}
	throw std::runtime_error("that memory is not exposed");
}

void Connection::send(const Bytes &message, std::optional<uint32_t> key_to_invalidate)
{
	ibv_send_wr request{};

	request.opcode = key_to_invalidate ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND;
	request.invalidate_rkey = key_to_invalidate.value_or(0);
	transfer(request, message);
}

void Connection::burst(const std::vector<Bytes> &messages)
{
	std::vector<ibv_send_wr> requests(messages.size());
	std::vector<ibv_sge> places(messages.size());
	Bytes all;

	for (const Bytes &message : messages)
		all.insert(all.end(), message.begin(), message.end());

	const Memory &memory = stage(all);
	uint64_t address = memory.address();
	for (size_t index = 0; index < messages.size(); index++) {
		places[index] = {address, uint32_t(messages[index].size()), memory.region->lkey};
		requests[index].opcode = IBV_WR_SEND;
		requests[index].sg_list = &places[index];
		requests[index].num_sge = messages[index].empty() ? 0 : 1;
		address += messages[index].size();
	}
	perform(requests);
}

void Connection::write(uint32_t key, uint64_t address, const Bytes &data)
{
	ibv_send_wr request{};

	request.opcode = IBV_WR_RDMA_WRITE;
	request.wr.rdma = {address, key};
	transfer(request, data);
}

Bytes Connection::read(uint32_t key, uint64_t address, size_t length)
{
	ibv_send_wr request{};
	Bytes data(length);

	request.opcode = IBV_WR_RDMA_READ;
	request.wr.rdma = {address, key};
	std::copy_n(transfer(request, data).bytes.begin(), length, data.begin());
	return data;
}

const Memory &Connection::stage(const Bytes &bytes)
{
	if (!scratch_ || scratch_->bytes.size() < bytes.size())
		scratch_ = std::make_unique<Memory>(id_->pd,
						    std::max(bytes.size(), min_scratch_size), 0);
	std::ranges::copy(bytes, scratch_->bytes.begin());
	return *scratch_;
}

const Memory &Connection::transfer(ibv_send_wr request, const Bytes &local)
{
	const Memory &memory = stage(local);
	ibv_sge place = {memory.address(), uint32_t(local.size()), memory.region->lkey};

	request.sg_list = &place;
	request.num_sge = local.empty() ? 0 : 1;
	perform({&request, 1});
	return memory;
}

// Only the last is signalled, but any of them reports a failure.
void Connection::perform(std::span<ibv_send_wr> requests)
{
	ibv_send_wr *refused = nullptr;

	for (ibv_send_wr &request : requests) {
		request.wr_id = send_id;
		request.next = &request + 1;
	}
	requests.back().next = nullptr;
	requests.back().send_flags = IBV_SEND_SIGNALED;
	reap();
	send_status_.reset();
	must(ibv_post_send(id_->qp, requests.data(), &refused), "posting");
	while (!send_status_)
		on_completion_event();
	if (*send_status_ != IBV_WC_SUCCESS)
		throw std::runtime_error(ibv_wc_status_str(*send_status_));
}

void Connection::on_completion_event()
{
	ibv_cq *queue = nullptr;
	void *context = nullptr;

	must(ibv_get_cq_event(channel_, &queue, &context), "waiting for a completion");
	ibv_ack_cq_events(queue, 1);
	must(ibv_req_notify_cq(queue, 0), "arming");
	reap();
}

void Connection::reap()
{
	for (ibv_wc completion{}; ibv_poll_cq(completions_, 1, &completion) == 1;) {
		if (completion.wr_id == send_id)
			send_status_ = send_status_.value_or(completion.status);
		else if (completion.status == IBV_WC_SUCCESS)
			on_received(completion);
		else if (completion.status != IBV_WC_WR_FLUSH_ERR)
			std::cout << "broken " << number_ << ' '
				  << ibv_wc_status_str(completion.status) << '\n';
	}
	std::cout.flush();
}

void Connection::on_received(const ibv_wc &completion)
{
	const Buffer buffer = posted_.front();

	std::cout << "message " << number_ << ' ' << to_text({buffer.bytes, completion.byte_len});
	if (completion.wc_flags & with_invalidate)
		std::cout << ' ' << completion.invalidated_rkey;
	std::cout << '\n';
	posted_.pop_front();
	idle_.push_back(buffer);
	post_receives();
}
