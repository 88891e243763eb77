// SPDX-License-Identifier: GPL-2.0-only
// A state that changes only as its table allows.
#pragma once

#include <rpcrdma/base/types.hpp>

namespace rpcrdma {

template <class State, class Event>
struct Transition {
	State from;
	Event event;
	State to;
};

// Starts in the first state of the table's first row.
template <const auto &table>
class StateMachine {
public:
	using State = decltype(table[0].from);
	using Event = decltype(table[0].event);

	constexpr State state() const { return state_; }

	// Returns false, and stays put, if the table has no row for the event in this state.
	constexpr bool apply(Event event)
	{
		for (const auto &row : table) {
			if (row.event == event && row.from == state_) {
				state_ = row.to;
				return true;
			}
		}
		return false;
	}

private:
	State state_ = table[0].from;
};

} // namespace rpcrdma
