// SPDX-License-Identifier: GPL-2.0-only
#include "server.hpp"

#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma::server {
namespace {

// Finds a client that has vanished, which would otherwise hold its connection for minutes.
constexpr Duration probe_after = seconds(60);
constexpr u32 fixed_receives = Server::callback_slots + ReceiveQueue::batch_size;

} // namespace

Result<> Server::accept(const SvcTransport &listener, Backlog &backlog, net *network,
			u32 max_message, rdma_cm_id *id, const CmParameters &request)
{
	const u32 credits = current_value(rpcrdma_settings.server_credits);
	const u32 size = current_value(rpcrdma_settings.server_message_size);
	const Connection::Terms terms = {
		.offer = {size, size},
		.queues = {credits + fixed_receives, 1 + fixed_receives, true},
		.receive_kind = Receive::Kind::of<Request>(),
		// The in-tree client reuses the credit of an RPC that it has cancelled.
		.receive_overdraft = credits,
	};
	Server *server = TRY(make<Server>(backlog));

	if (const Result<> created = server->transport_.create_connection(
		    listener, local_address(id), peer_address(id), server);
	    !created) {
		unmake(server);
		return created.error();
	}
	backlog.get();
	backlog.join(server->place_);
	server->max_message_ = max_message;
	server->connection_.record().open(network, Side::server);
	server->connection_.accept(id, request, terms);
	return Done{};
}

// The grant is whatever the Receive Queue and memory can back, and never changes.
Attempt<> Server::prepare()
{
	ReceiveQueue &receives = connection_.receives();
	const u32 backed = receives.provide(receives.capacity(), SHIM_PATIENT);
	const u32 credits = max(backed, callback_slots) - callback_slots;
	const u32 max_pages = divide_up(max_message_, page_size);

	if (credits == 0)
		return Failure{Cause::no_resources, int(Errno::no_memory)};
	credits_ = Credits(credits);
	// A last page that is not full may be bounced to anywhere, and then takes its own region.
	if (connection_.device().limits().iwarp)
		TRY(connection_.reserve_regions(max_pages, 1, 1));
	TRY(blame(Cause::no_resources,
		  pulls_.open({this, &connection_, this, max_pages}, 1, credits)));
	return blame(Cause::no_resources,
		     pushes_.open({&pushes_, &connection_, max_pages}, 1, 2 * credits));
}

Role::Usage Server::usage()
{
	const ReceiveQueue::Usage received = connection_.receives().usage();
	Usage usage = {
		.credits = u32(credits_),
		.credits_used = received.held,
		.oldest_call = received.oldest_held,
		.stalls = stalls_,
		.memory = sizeof(*this) + pulls_.usage().memory + pushes_.usage().memory +
			  u64(Account::pages()) * page_size,
	};

	handover_.with([&](Handover &handover) {
		usage.rpcs = handover.calls;
		usage.rpcs_waiting = handover.ready.count();
	});
	return usage;
}

void Server::on_tick(Duration quiet)
{
	if (quiet >= probe_after)
		connection_.probe();
	wake_starved(); // an allocation that failed may succeed by now
}

void Server::trim_pools()
{
	pulls_.trim();
	pushes_.trim();
	wake_starved();
}

void Server::set_callback_sender(RpcTransport sender)
{
	handover_.with([&](Handover &handover) {
		if (!handover.detached)
			handover.callback_sender = sender;
	});
}

void Server::detach()
{
	handover_.with([](Handover &handover) {
		handover.detached = true;
		handover.callback_sender = {};
	});
	backlog_.end_trial(place_);
	connection_.fail({Cause::closed_by_nfsd});
}

void Server::discard()
{
	detach();
	transport_.discard();
}

// A client that unmounts, or finds its connection idle, has no Call in progress.
bool Server::peer_may_leave()
{
	return connection_.receives().usage().held == 0;
}

void Server::on_closing(bool)
{
	handover_.with([this](Handover &handover) {
		if (!handover.detached)
			transport_.signal_close();
	});
	backlog_.on_handshake_end(place_);
}

// What nfsd has already taken stays valid as plain memory, until nfsd releases it.
void Server::release_resources()
{
	List<Push> postponed;

	Account::close();
	handover_.with([&](Handover &handover) {
		handover.hungry = nullptr;
		waiting_.take_all(handover.ready);
		waiting_.take_all(handover.dropped);
		postponed.take_all(handover.postponed);
	});
	waiting_.take_all(waiting_with_reads_);
	pulls_.close();
	pushes_.close();
	while (Push *push = postponed.pop_front())
		push->abandon();
	while (Request *request = waiting_.pop_front())
		release(*request);
}

void Server::on_closed(Failure)
{
	connection_.record().close();
	put();
}

void Server::put()
{
	if (references_.subtract(1) != 0)
		return;
	backlog_.put();
	transport_.destroy();
	unmake(this);
}

} // namespace rpcrdma::server
