// SPDX-License-Identifier: GPL-2.0-only
// Every event in every state of both tables, against the rules stated event by event.
#include "../xprtrdma/call_state.hpp"
#include "expect.hpp"
#include <optional>
#include <rpcrdma/rdma/connection_state.hpp>

namespace rpcrdma::test {
namespace {

using namespace client;

template <class State>
std::optional<State> only_if(bool allowed, State next)
{
	return allowed ? std::optional(next) : std::nullopt;
}

std::optional<ConnectionState> successor(ConnectionState state, ConnectionEvent event)
{
	using enum ConnectionState;

	switch (event) {
	case ConnectionEvent::connect:
		return only_if(state == idle, resolving_address);
	case ConnectionEvent::accept:
		return only_if(state == idle, accepting);
	case ConnectionEvent::address_resolved:
		return only_if(state == resolving_address, resolving_route);
	case ConnectionEvent::route_resolved:
		return only_if(state == resolving_route, connecting);
	case ConnectionEvent::handshake_done:
		return only_if(state == connecting || state == accepting, established);
	case ConnectionEvent::failed: // a second failure must not start a second teardown
		return only_if(state != idle && state != closing, closing);
	case ConnectionEvent::id_destroyed:
		return only_if(state == closing, idle);
	}
	return std::nullopt;
}

std::optional<CallState> successor(CallState state, CallEvent event)
{
	using enum CallState;

	switch (event) {
	case CallEvent::send:
		return only_if(state == idle, sent);
	case CallEvent::answered_or_lost: // once for each Call that holds a credit
		if (state == abandoned)
			return discarding;
		return only_if(state == sent || state == cancelling || state == cancelled,
			       completing);
	case CallEvent::completed:
		return only_if(state == completing || state == discarding, idle);
	case CallEvent::cancel:
		return only_if(state == sent, cancelling);
	case CallEvent::fenced:
		return only_if(state == cancelling, cancelled);
	case CallEvent::abandon: // the task must not leave while its memory is exposed
		return only_if(state == cancelled, abandoned);
	}
	return std::nullopt;
}

// Tries every event in each state that events can reach, which must be all of them.
template <class Machine>
void explore(typename Machine::State last_state, typename Machine::Event last_event)
{
	BoundedVector<Machine, 32> reached;
	u32 seen = 1U << u32(Machine().state());

	EXPECT_EQ(Machine().state(), Machine::State::idle);
	reached.push({});
	for (u32 index = 0; index < reached.size(); index++) {
		for (u32 number = 0; number <= u32(last_event); number++) {
			Machine machine = reached[index];
			const auto state = machine.state();
			const auto event = typename Machine::Event(number);
			const auto expected = successor(state, event);

			NOTE(state);
			NOTE(event);
			EXPECT_EQ(machine.apply(event), expected.has_value());
			EXPECT_EQ(machine.state(), expected.value_or(state));

			const u32 bit = 1U << u32(machine.state());
			if (!(seen & bit))
				reached.push(machine);
			seen |= bit;
		}
	}
	EXPECT_EQ(reached.size(), u32(last_state) + 1);
}

// A second row for the same pair would never be used.
void expect_no_shadowed_row(const auto &table)
{
	for (const auto &row : table) {
		for (const auto &other : table)
			EXPECT(&row == &other || row.from != other.from ||
			       row.event != other.event);
	}
}

void every_pair_of_a_connection()
{
	explore<StateMachine<connection_table>>(ConnectionState::closing,
						ConnectionEvent::id_destroyed);
}

void every_pair_of_a_call()
{
	explore<StateMachine<call_table>>(CallState::discarding, CallEvent::abandon);
}

void no_row_is_shadowed()
{
	expect_no_shadowed_row(connection_table);
	expect_no_shadowed_row(call_table);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_states[] = {
	CASE(every_pair_of_a_connection),
	CASE(every_pair_of_a_call),
	CASE(no_row_is_shadowed),
	{},
};

} // namespace rpcrdma::test
