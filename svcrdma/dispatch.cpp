// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

namespace rpcrdma::server {

Result<> Dispatcher::ask_for_pages(ReadChunks &chunks)
{
	return queues_.with([&](Queues &queues) -> Result<> {
		if (!chunks.lacks_pages())
			return Done{};
		queues.needs_pages = &chunks;
		signal_data(queues);
		return Errno::again;
	});
}

void Dispatcher::dispatch(Request &request)
{
	const u64 waited = shim_now_ns() - request.since_ns;
	List<Request> one;

	request.since_ns += waited;
	one.push_back(request);
	queues_.with([&](Queues &queues) {
		queues.latencies.transport.add(waited);
		make_ready(queues, one, 1);
	});
}

void Dispatcher::dispatch_on_arrival(List<Request> &requests, u32 count)
{
	queues_.with([&](Queues &queues) {
		queues.latencies.transport.add_instants(count);
		make_ready(queues, requests, count);
	});
}

// Behind another Call the signal is still raised, and whoever takes that one passes it on.
void Dispatcher::make_ready(Queues &queues, List<Request> &requests, u32 count)
{
	const bool is_first = queues.ready.empty();

	queues.ready.take_all(requests);
	queues.calls += count;
	if (is_first)
		signal_data(queues);
}

void Dispatcher::signal_data(Queues &queues)
{
	if (!queues.detached)
		xprt_.signal_data();
}

// The signal is cleared along with the last Call, so no thread wakes for nothing.
u32 Dispatcher::receive(SvcThread thread)
{
	Request *request = queues_.with([&](Queues &queues) {
		ReadChunks *chunks = std::exchange(queues.needs_pages, nullptr);
		Request *next = chunks ? nullptr : queues.ready.pop_front();

		if (chunks)
			chunks->take_pages(thread);
		if (queues.ready.empty())
			xprt_.clear_data();
		return next;
	});

	xprt_.received();
	if (!request) {
		admission_.resume_if_stalled();
		return 0;
	}

	const shim_xdr call = request->call();
	const u32 length = XdrBuffer(call).length();
	connection_.trace(shim_trace_svcrdma_dispatch, request->header.xid, length);
	request->spare_pages.hold(thread, request->room_for_spare_pages());
	thread.set_call(call, request);
	return length;
}

void Dispatcher::on_answered(const Request &request)
{
	const u64 took = shim_now_ns() - request.since_ns;

	queues_.with([&](Queues &queues) {
		queues.latencies.nfsd.add(took);
		queues.answers++;
	});
}

void Dispatcher::vouch_for_peer()
{
	queues_.with([this](Queues &queues) {
		if (!queues.detached)
			xprt_.vouch_for_peer();
	});
}

void Dispatcher::signal_close()
{
	queues_.with([this](Queues &queues) {
		if (!queues.detached)
			xprt_.signal_close();
	});
}

void Dispatcher::detach()
{
	queues_.with([](Queues &queues) { queues.detached = true; });
}

void Dispatcher::on_drained()
{
	List<Request> left;

	queues_.with([&](Queues &queues) {
		queues.needs_pages = nullptr;
		left.take_all(queues.ready);
		left.take_all(queues.dropped);
	});
	while (Request *request = left.pop_front())
		admission_.recycle(*request);
}

void Dispatcher::add_usage(RpcUsage &usage) const
{
	queues_.with([&](const Queues &queues) {
		usage.rpcs += queues.calls;
		usage.rpcs_waiting += queues.ready.count();
	});
}

void Dispatcher::take_latencies(Latencies &latencies)
{
	queues_.with([&](Queues &queues) {
		latencies = queues.latencies;
		queues.latencies = {};
	});
}

void Dispatcher::print(Line &line) const
{
	line.field("rpcs_with_nfsd", queues_.with([](const Queues &queues) {
		return queues.calls - queues.answers;
	}));
}

} // namespace rpcrdma::server

using namespace rpcrdma;

u32 rpcrdma_server_receive(rpcrdma_server *server, svc_rqst *thread)
{
	return server::Transport::of(server).dispatcher().receive(SvcThread(thread));
}
