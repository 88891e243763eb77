// SPDX-License-Identifier: GPL-2.0-only
// A second thread for a case.
#pragma once

#include "expect.hpp"
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/kernel/work.hpp>

namespace rpcrdma::test {

// For what must happen. Generous, for an emulated guest on a busy host.
inline constexpr Duration patience = seconds(20);
// For what must not happen.
inline constexpr Duration a_while = milliseconds(100);

// Must be part of a fixture.
class Background {
public:
	Background() { work_.bind<&Background::run>(*this, SHIM_WQ_CONTROL, name); }

	// The function must live until join().
	template <class Function>
	void start(const Function &function)
	{
		function_ = &function;
		call_ = [](const void *erased) { (*static_cast<const Function *>(erased))(); };
		work_.queue();
	}

	void join() { work_.flush(); }

private:
	static constexpr char name[] = "rpcrdma_kunit";

	void run() { call_(function_); }

	Work work_;
	const void *function_ = nullptr;
	void (*call_)(const void *) = nullptr;
};

// Polls, so that it does not depend on wake-ups.
template <class Condition>
bool eventually(Condition condition)
{
	const Instant deadline = now() + patience;

	while (!condition()) {
		if (now() > deadline)
			return false;
		shim_sleep_ms(1);
	}
	return true;
}

// Runs a function in two threads that start it together.
class Race {
public:
	template <class Function>
	void run(const Function &function)
	{
		const auto contend = [&] {
			arrived_.add(1);
			eventually([this] { return arrived_.read() % 2 == 0; });
			function();
		};

		rival_.start(contend);
		contend();
		rival_.join();
	}

private:
	Background rival_;
	Atomic arrived_;
};

} // namespace rpcrdma::test
