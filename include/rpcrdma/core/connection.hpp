// SPDX-License-Identifier: GPL-2.0-only
// One RDMA connection, for either role, and everything of the device that it owns.
//
// Work items drive it, and only an iWARP driver makes one sleep until the peer answers. It needs no
// thread of sunrpc or nfsd to come up, to make progress or to let go of the device. After a
// teardown it can be used again.
#pragma once

#include <rpcrdma/core/message.hpp>
#include <rpcrdma/core/receive_queue.hpp>
#include <rpcrdma/core/record.hpp>
#include <rpcrdma/proto/pacing.hpp>
#include <rpcrdma/proto/private_data.hpp>
#include <rpcrdma/shim/trace.h>

namespace rpcrdma {

// What the client or the server does with a connection. All of it may sleep.
class Role {
public:
	struct Usage {
		std::optional<u32> transport_id;
		u32 credits = 0;
		u32 credits_used = 0;
		std::optional<Instant> oldest_call;
		u32 rpcs_waiting = 0; // to be sent, or for an nfsd thread
		u64 rpcs = 0;
		// Bytes that the peer's work requests move.
		u64 bytes_readable = 0;
		u64 bytes_placed = 0;
		u64 stalls = 0;
		u64 memory = 0;
	};

	// At any time while the record is open, and under the JournalLock.
	virtual Usage usage() = 0;
	// From the setup. The queues exist; post Receives and open pools.
	virtual Attempt<> prepare() = 0;
	virtual void on_established() = 0;
	// From time to time while the setup waits.
	virtual void on_setup_tick() {}

	// From the poll, or from the drain that replaces it: never two at once.
	virtual void on_receive(Receive &receive) = 0;
	// After each batch of completions that the poll has handled, and after poll_soon().
	virtual void on_batch_end() = 0;

	// Every second. quiet is the time since the last message or probe.
	virtual void on_tick(Duration quiet) = 0;
	virtual void trim_pools() = 0;

	// From the teardown, in this order, whether or not prepare() has run.
	virtual bool peer_may_leave() = 0;
	virtual void on_closing(bool was_established) = 0;
	// The device has let go of all memory, and nobody holds a Pass.
	virtual void release_resources() = 0;
	// The connection is idle, and may be freed.
	virtual void on_closed(Failure failure) = 0;

protected:
	~Role() = default;
};

class Connection final : Subject {
public:
	struct Terms {
		PrivateData offer;
		QueueNeeds queues;
		Receive::Kind receive_kind;
		u32 receive_overdraft;
		Duration handshake_timeout = ConnectPacing::usual_handshake;
	};

	explicit Connection(Role &role);

	// Both need an idle connection, and return at once.
	void connect(net *network, const Address &peer, const Terms &terms, bool carries_swap);
	void accept(rdma_cm_id *id, const CmParameters &request, const Terms &terms);

	// The role opens it before the first connect or accept, and closes it after the last
	// teardown.
	Record &record() { return record_; }
	void trace(void (*tracepoint)(u32, u32, u32), Xid xid, u32 bytes) const
	{
		tracepoint(record_.id(), u32(xid), bytes);
	}

	// Any context, any state.
	void fail(Failure failure) { lifecycle_.fail(failure); }
	// Sleeps until the device has let go of all memory, which takes no new thread. Not with a
	// Pass.
	void fail_and_wait(Failure failure) { lifecycle_.fail_and_wait(failure); }
	// Closes it, and sleeps until the teardown has left the role, which may then be freed.
	void close_for_good();

	// Outside the role's own hooks, all that follows needs a Pass, which holds up the teardown:
	// never wait for the peer or for a completion with one. Putting back needs none.
	Gate::Pass use() { return Gate::Pass(gate_); }
	bool usable() const { return gate_.is_open(); }

	const Device &device() const { return device_; }
	const QueuePlan &queues() const { return queues_; }
	const Agreement &agreement() const { return agreement_; }
	SendQueue &sends() { return sends_; }
	ReceiveQueue &receives() { return receives_; }
	Pool<Message> &messages() { return messages_; }
	Pool<MemoryRegion> &regions() { return regions_; }

	// Has the pool of regions opened, with enough in reserve for this many runs of pages.
	Attempt<RegionPlan> reserve_regions(u32 longest_run_pages, u32 extra_per_run, u32 runs);

	void poll_soon() { poll_.queue(); }
	// For a shortage whose end nobody will announce.
	void poll_later();
	// Makes the device find out whether the peer is still there. For on_tick() only.
	void probe();

	// The kernel's callbacks.
	void on_cm_event(const CmEvent &event);
	void on_queue_event(u32 type);

private:
	// An RDMA Write of no bytes, which the peer's device acknowledges by itself.
	class Probe final : public Operation {
	public:
		explicit Probe(const Device &device) : device_(device) { awaited_ = true; }

		bool emit(Batch &batch) override;
		void retire(Outcome) override { in_flight.exchange(0); }

		Atomic in_flight;

	private:
		const Device &device_;
	};

	void print_status(Line &line) override;

	void set_up();
	Attempt<> take_step(ConnectionState state);
	Attempt<> resolve_address();
	Attempt<> resolve_route();
	Attempt<> request();
	Attempt<> answer();
	Attempt<> create_queues();
	Attempt<> handshake(ConnectionState state, u32 incoming_reads, u32 outgoing_reads);
	Attempt<> start();
	void note_peer(const CmParameters &parameters);
	void watch_setup();
	bool is_patient() const
	{
		return terms_.handshake_timeout > ConnectPacing::usual_handshake;
	}

	void poll();
	u32 reap();
	void handle(const Completion &completion);
	void note_failed(const Completion &completion);
	void tick();

	void tear_down();
	void drain();
	void release_resources();
	void release_id();

	Role &role_;
	Record record_{*this};
	Work setup_;
	Work poll_;
	Work late_poll_;
	Work tick_;
	Work teardown_;
	Work id_release_;
	Lifecycle lifecycle_{setup_, teardown_};
	Gate gate_;

	CmId id_;
	Device device_;
	CompletionQueue completions_;
	QueuePair pair_;
	DmaRegistry buffers_{device_};
	Pool<Message> messages_;
	Pool<MemoryRegion> regions_;
	SendQueue sends_{pair_, lifecycle_};
	ReceiveQueue receives_{pair_, buffers_, lifecycle_};
	Probe probe_{device_};

	// Fixed before the gate opens.
	Terms terms_{};
	net *network_ = nullptr;
	Address peer_{};
	std::optional<PrivateData> peer_offer_;
	u32 peer_read_limit_ = 0;
	QueuePlan queues_;
	RegionPlan region_plan_;
	u32 reserved_regions_ = 0;
	Agreement agreement_;
	bool carries_swap_ = false;
	bool probes_refused_ = false;

	// The poll's, and then the drain's.
	static constexpr u32 reap_batch = 16;
	// The drain posts a marker to each queue, and waits for both to be flushed.
	static constexpr u64 marker_id = ReceiveQueue::work_id - 1;
	Completion reaped_[reap_batch]{};
	u32 markers_out_ = 0;
	Evidence evidence_;
	Atomic completions_lost_;
	Atomic heard_;

	// The tick's.
	Instant last_heard_;
	Instant last_progress_;
	Instant last_trim_;
	bool silence_reported_ = false;
};

} // namespace rpcrdma
