// SPDX-License-Identifier: GPL-2.0-only
// The hardware of the emulated RDMA adapters, which works outside the guests.
//
// usage: engine {GUEST SOCKET RAM}...
// SOCKET and RAM are open files: the other end of the guest's ivshmem device, and its memory.
// The engine runs until it is killed, and prints a line for each request that it refuses.
#include <cstdio>
#include <poll.h>

#include "fabric.hpp"

namespace {

constexpr int timer_ms = 2;

[[noreturn]] void run(std::span<char *> arguments)
{
	Fabric fabric;
	std::vector<pollfd> bells;

	if (arguments.empty() || arguments.size() % 3)
		throw std::invalid_argument("usage: engine {GUEST SOCKET RAM}...");
	for (; !arguments.empty(); arguments = arguments.subspan(3)) {
		const Adapter &adapter = fabric.adapters.emplace_back(
			arguments[0], std::stoi(arguments[1]), std::stoi(arguments[2]));

		for (const int bell : adapter.slot().bells())
			bells.push_back({bell, POLLIN, 0});
	}
	for (;;) {
		poll(bells.data(), bells.size(), fabric.needs_timer() ? timer_ms : -1);
		fabric.work();
	}
}

} // namespace

int main(int argc, char **argv)
{
	try {
		run(std::span(argv, argc).subspan(1));
	} catch (const std::exception &error) {
		// Such as a DMA fault in a queue's own memory, which no completion can report.
		fprintf(stderr, "fatal: %s\n", error.what());
		return 1;
	}
}
