// SPDX-License-Identifier: GPL-2.0-only
// One reliable connection and its memory. It knows nothing of RPC.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <rdma/rdma_cma.h>

#include "text.hpp"

// What a new connection starts with.
struct Terms {
	Bytes private_data;
	uint32_t receive_size = 0;
	uint32_t receives = 0;
};

class Memory {
public:
	Memory(ibv_pd *domain, size_t size, uint8_t fill);
	Memory(const Memory &) = delete;
	Memory &operator=(const Memory &) = delete;
	~Memory();

	uint64_t address() const { return reinterpret_cast<uint64_t>(bytes.data()); }

	Bytes bytes;
	ibv_mr *region;
	ibv_mw *window = nullptr;
};

class Connection {
public:
	// The id must have its route, and is ours from here on.
	Connection(unsigned number, rdma_cm_id *id, Terms terms);
	Connection(const Connection &) = delete;
	Connection &operator=(const Connection &) = delete;
	~Connection();

	void handshake(int (*connect_or_accept)(rdma_cm_id *, rdma_conn_param *));
	void on_established();
	// From now on. Those that are posted already stay.
	void keep_receives_posted(uint32_t count);
	// The queue pair stops answering, and the other end is not told.
	void vanish();

	// The key is a window's, since a Send cannot invalidate a region of user space.
	const Memory &expose(size_t size, uint8_t fill);
	std::span<uint8_t> exposed(uint64_t address, size_t length);

	// Each waits for its completion, and reports the messages that arrive meanwhile.
	void send(const Bytes &message, std::optional<uint32_t> key_to_invalidate);
	// With one doorbell.
	void burst(const std::vector<Bytes> &messages);
	void write(uint32_t key, uint64_t address, const Bytes &data);
	Bytes read(uint32_t key, uint64_t address, size_t length);

	int descriptor() const { return channel_->fd; }
	// Blocks until the descriptor is readable.
	void on_completion_event();
	void reap();

private:
	struct Buffer {
		uint8_t *bytes;
		uint32_t key;
	};

	void on_received(const ibv_wc &completion);
	void post_receives();
	const Memory &stage(const Bytes &bytes);
	const Memory &transfer(ibv_send_wr request, const Bytes &local);
	void perform(std::span<ibv_send_wr> requests);

	unsigned number_;
	rdma_cm_id *id_;
	Terms terms_;
	ibv_comp_channel *channel_;
	ibv_cq *completions_;
	std::deque<Memory> exposed_;
	std::deque<Memory> receive_memory_;
	std::deque<Buffer> idle_;
	std::deque<Buffer> posted_;
	std::unique_ptr<Memory> scratch_;
	std::optional<ibv_wc_status> send_status_;
};
