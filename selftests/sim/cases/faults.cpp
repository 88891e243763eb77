// SPDX-License-Identifier: GPL-2.0-only
// The faults of a seed, and how often each has hit each state of a connection.
#include <cstdio>

#include "rig.hpp"

namespace sim {
namespace {

template <class... States>
constexpr u32 in(States... states)
{
	return (0 | ... | (1U << states));
}

constexpr u32 with_queues = in(connecting, accepting, established, closing);
constexpr u32 setting_up = in(resolving_address, resolving_route, connecting, accepting);
constexpr u32 not_idle = setting_up | with_queues;
constexpr u32 of_client = not_idle & ~in(accepting);

// What a fault aims at. It calls hit() unless it misses.
struct Shot {
	Mount &mount;
	rdma_cm_id &id;
	u32 argument;
	std::function<void()> hit;
};

struct Fault {
	const char *name;
	void (*strike)(const Shot &); // NULL for a trap
	u32 states;
	u32 argument = 0;
};

Time pick_outage()
{
	return one_in(16) ? 25 * second : skewed(6 * second);
}

void cm_event(const Shot &shot)
{
	const int status =
		shot.argument == SHIM_CM_REJECTED ? one_of({SHIM_REJECT_STALE, 28}) : -ETIMEDOUT;

	deliver(shot.id, {.type = shot.argument, .status = status}, shot.hit);
}

void queue_event(const Shot &shot)
{
	ib_qp *qp = shot.id.qp;

	if (!qp || qp->destroyed)
		return;
	shot.hit();
	(one_in(2) ? qp->sends : qp->receives).cq->broken |= shot.argument == SHIM_QUEUE_CQ_ERROR;
	if (shot.argument <= SHIM_QUEUE_ACCESS_ERROR || shot.argument == SHIM_QUEUE_DEVICE_FATAL)
		break_queue_pair(*qp);
	raise_queue_event(*qp, shot.argument);
}

void completion_error(const Shot &shot)
{
	if (!shot.id.qp || shot.id.qp->broken)
		return;
	shot.hit();
	break_queue_pair(*shot.id.qp, shot.argument);
}

void force_disconnect(const Shot &shot)
{
	shot.hit();
	shot.mount.xprt->force_disconnect();
}

void cancel(const Shot &shot)
{
	if (!shot.mount.cancel_one())
		return;
	shot.hit();
	while (!one_in(3) && shot.mount.cancel_one())
		sleep(skewed(100 * us));
}

// An id has none before its address is resolved.
Link &link_of(const Shot &shot)
{
	return shot.id.link ? *shot.id.link : shot.mount.link;
}

void remove_device(const Shot &shot)
{
	Adapter &adapter =
		shot.id.side == client_side ? link_of(shot).client : link_of(shot).server;

	if (!adapter.device)
		return;
	shot.hit();
	const Profile next = pick_profile(adapter.side, adapter.profile.limits.iwarp);
	swap_device(adapter, next, pick_outage());
}

void restart_nfsd(const Shot &shot)
{
	static bool restarting;

	if (std::exchange(restarting, true))
		return;
	shot.hit();
	stop_nfsd();
	sleep(pick_outage());
	vary_settings();
	start_nfsd();
	restarting = false;
}

// cma_netdev_change() tells a listener only if it is bound to a device.
void move_listener(const Shot &shot)
{
	const OnSide side(server_side);

	if (rdma_cm_id *listener = listener_at(shot.mount.link.server);
	    listener && listener->device)
		deliver(*listener, {.type = SHIM_CM_ADDRESS_CHANGE}, shot.hit);
}

void hold(const Shot &shot, u32 &count)
{
	shot.hit();
	count++;
	sleep(pick_outage());
	count--;
}

void cut_link(const Shot &shot)
{
	world.silent_loss = true;
	hold(shot, link_of(shot).cuts);
}

void freeze(const Shot &shot)
{
	hold(shot, world.freezes);
}

void famine(const Shot &shot)
{
	hold(shot, world.hosts[shot.id.side].out_of_memory);
}

constexpr Fault faults[] = {
	{"failed allocation", nullptr, in(idle) | with_queues, u32(Trap::allocation)},
	{"failed mapping", nullptr, with_queues, u32(Trap::mapping)},
	{"failed page list of a region", nullptr, in(established), u32(Trap::assignment)},
	{"failed PD, CQ, QP or MR", nullptr, with_queues, u32(Trap::creation)},
	{"failed post of a Send", nullptr, in(established, closing), u32(Trap::post_send)},
	{"failed post of a Receive", nullptr, with_queues, u32(Trap::post_receive)},
	{"failed move to the error state", nullptr, in(closing), u32(Trap::set_error)},
	{"failed CM call", nullptr, setting_up, u32(Trap::cm_call)},
	{"CM step without an answer", nullptr, setting_up, u32(Trap::cm_silence)},
	{"Reply before the Send completes", nullptr, in(established), u32(Trap::late_completion)},
	{"no memory for a while", famine, not_idle},
	{"forced disconnect", force_disconnect, of_client},
	{"cancelled RPC", cancel, of_client},
	{"device removal", remove_device, not_idle},
	{"nfsd restart", restart_nfsd, not_idle},
	{"ADDR_CHANGE of the listener", move_listener, not_idle},
	{"frozen file system", freeze, not_idle},
	{"cut link", cut_link, not_idle},
	{"CM ADDR_ERROR", cm_event, not_idle, SHIM_CM_ADDRESS_ERROR},
	{"CM ROUTE_ERROR", cm_event, not_idle, SHIM_CM_ROUTE_ERROR},
	{"CM CONNECT_ERROR", cm_event, not_idle, SHIM_CM_CONNECT_ERROR},
	{"CM UNREACHABLE", cm_event, not_idle, SHIM_CM_UNREACHABLE},
	{"CM REJECTED", cm_event, not_idle, SHIM_CM_REJECTED},
	{"CM DISCONNECTED", cm_event, not_idle, SHIM_CM_DISCONNECTED},
	{"CM ADDR_CHANGE", cm_event, not_idle, SHIM_CM_ADDRESS_CHANGE},
	{"CM TIMEWAIT_EXIT", cm_event, not_idle, 15},
	{"event CQ_ERR", queue_event, with_queues, SHIM_QUEUE_CQ_ERROR},
	{"event QP_FATAL", queue_event, with_queues, SHIM_QUEUE_FATAL},
	{"event QP_REQ_ERR", queue_event, with_queues, SHIM_QUEUE_REQUEST_ERROR},
	{"event QP_ACCESS_ERR", queue_event, with_queues, SHIM_QUEUE_ACCESS_ERROR},
	{"event PATH_MIG", queue_event, with_queues, 6},
	{"event PATH_MIG_ERR", queue_event, with_queues, SHIM_QUEUE_MIGRATION_ERROR},
	{"event DEVICE_FATAL", queue_event, with_queues, SHIM_QUEUE_DEVICE_FATAL},
	{"completion LOC_LEN_ERR", completion_error, with_queues, local_length_error},
	{"completion LOC_QP_OP_ERR", completion_error, with_queues, 2},
	{"completion LOC_PROT_ERR", completion_error, with_queues, 4},
	{"completion WR_FLUSH_ERR", completion_error, with_queues, SHIM_WC_FLUSHED},
	{"completion MW_BIND_ERR", completion_error, with_queues, 6},
	{"completion BAD_RESP_ERR", completion_error, with_queues, 7},
	{"completion LOC_ACCESS_ERR", completion_error, with_queues, 8},
	{"completion REM_INV_REQ_ERR", completion_error, with_queues, 9},
	{"completion REM_ACCESS_ERR", completion_error, with_queues, remote_access_error},
	{"completion REM_OP_ERR", completion_error, with_queues, 11},
	{"completion RETRY_EXC_ERR", completion_error, with_queues, retries_exceeded},
	{"completion RNR_RETRY_EXC_ERR", completion_error, with_queues, not_ready_retries_exceeded},
	{"completion FATAL_ERR", completion_error, with_queues, 19},
	{"completion RESP_TIMEOUT_ERR", completion_error, with_queues, 20},
	{"completion GENERAL_ERR", completion_error, with_queues, 21},
};

constexpr u32 fault_count = std::size(faults);
// The faults before the lists of events and statuses, which get half of all the picks.
constexpr u32 distinct_faults = 18;

struct Plan {
	Mount *mount;
	const Fault *fault;
	Side side;
	State state;
	u32 first_rpc;
	u32 skips = 0; // a trap lets this many chances pass,
	u32 hits = 1;  // and then takes this many
};

std::vector<Plan> traps;
u32 strikers;
bool stopping;
u64 hit_counts[fault_count][state_count];

void count_hit(const Fault &fault, State state)
{
	trace("fault: %s, in state %d", fault.name, state);
	hit_counts[&fault - faults][state]++;
}

rdma_cm_id *find_target(const Plan &plan)
{
	for (rdma_cm_id *id : world.ids) {
		if (id->side == plan.side && id->mount == &plan.mount->network &&
		    id->state == plan.state)
			return id;
	}
	return nullptr;
}

void lie_in_wait(const Plan &plan)
{
	const auto in_sight = [&] {
		return stopping || (plan.mount->rpcs_ended >= plan.first_rpc && find_target(plan));
	};
	bool struck = false;

	while (!struck) {
		wait(in_sight);
		if (stopping)
			return;

		rdma_cm_id &id = *find_target(plan);
		if (plan.state == established || one_in(2))
			sleep(skewed(plan.state == established ? 1 * ms : 100 * us));

		const auto is_there = [&] { return id.stage != rdma_cm_id::destroyed; };
		// A fault that had to wait for a lock may find its target gone.
		const auto hit = [&] {
			struck = is_there();
			if (struck)
				count_hit(*plan.fault, id.state);
		};
		if (!stopping && is_there())
			plan.fault->strike({*plan.mount, id, plan.fault->argument, hit});
		if (!struck && one_in(8))
			return;
	}
}

void add(const Plan &plan)
{
	if (!plan.fault->strike)
		return traps.push_back(plan);
	strikers++;
	spawn("fault", plan.side, [plan] {
		lie_in_wait(plan);
		strikers--;
	});
}

Plan pick_plan(Mount *mount, u32 rpcs)
{
	Plan plan{mount, &faults[below(one_in(2) ? distinct_faults : fault_count)]};

	do {
		plan.state = one_in(3) ? established : State(below(state_count));
	} while (!(plan.fault->states & in(plan.state)));
	if (plan.state == accepting)
		plan.side = server_side;
	else if (plan.fault->states == of_client || (setting_up & in(plan.state)))
		plan.side = client_side;
	else
		plan.side = one_of({client_side, server_side});
	plan.first_rpc = plan.state == established ? below(rpcs) : 0;
	plan.skips = plan.state == closing || one_in(3) ? 0 : u32(skewed(128));
	plan.hits = 1 + u32(skewed(16));
	if (plan.fault->states == setting_up)
		plan.skips = below(2), plan.hits = between(1, 2);
	return plan;
}

} // namespace

bool springs(Trap trap)
{
	for (Plan &plan : traps) {
		if (plan.fault->argument != u32(trap) || plan.hits == 0 ||
		    plan.side != current().side || plan.mount->rpcs_ended < plan.first_rpc ||
		    plan.state != state_of_caller())
			continue;
		if (plan.skips != 0) {
			plan.skips--;
			continue;
		}
		plan.hits--;
		// Outside a work item, the state may have been that of another mount.
		if (world.mounts == 1)
			count_hit(*plan.fault, plan.state);
		return true;
	}
	return false;
}

// A connection closes only after some other fault.
void plan_faults(Rig &rig, u32 count, u32 rpcs)
{
	const Fault *disconnect = std::ranges::find_if(faults, [](const Fault &fault) {
		return fault.strike == cm_event && fault.argument == SHIM_CM_DISCONNECTED;
	});

	world.disturbed = true;
	stopping = false;
	for (; count != 0; count--) {
		const Plan plan = pick_plan(rig.mounts[below(rig.mounts.size())], rpcs);

		add(plan);
		if (plan.state == closing)
			add({plan.mount, disconnect, one_of({client_side, server_side}),
			     established, below(rpcs)});
	}
}

void stop_faults()
{
	stopping = true;
	traps.clear();
	REQUIRE(wait_for(600 * second, [] { return strikers == 0; }), "a fault never ends");
}

bool report_faults()
{
	static const char *const states[] = {"idle",   "address", "route",  "connect",
					     "accept", "establ.", "closing"};
	u32 missed = 0;

	printf("%-32s", "fault");
	for (const char *state : states)
		printf("%9s", state);
	for (const Fault &fault : faults) {
		printf("\n%-32s", fault.name);
		for (u32 state = 0; state < state_count; state++) {
			const u64 hits = hit_counts[&fault - faults][state];

			if (hits != 0)
				printf("%9llu", hits);
			else
				printf("%9s", fault.states & in(state) ? "NEVER" : "-");
			missed += hits == 0 && (fault.states & in(state)) ? 1 : 0;
		}
	}
	printf("\n%u possible pairs were never hit\n", missed);
	return missed == 0;
}

} // namespace sim
