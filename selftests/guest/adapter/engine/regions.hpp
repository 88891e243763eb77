// SPDX-License-Identifier: GPL-2.0-only
// One adapter's memory regions: keys, bounds and rights.
#pragma once

#include <map>
#include <set>

#include "bus.hpp"

enum class Asker { owner, peer };

class Regions {
public:
	explicit Regions(const Bus &bus) : bus_(bus) {}

	void create(uint32_t number, const emu_mr_context &context);
	void destroy(uint32_t number) { regions_.erase(number); }

	// pd is the protection domain of the queue pair through which the request comes.
	void bind(uint32_t pd, const emu_wqe &registration);
	void invalidate(uint32_t pd, uint32_t key, Asker asker);
	void add_range(Pieces &pieces, uint32_t pd, emu_sge range, emu_access access);

private:
	struct Region {
		emu_mr_context context;
		uint32_t key;
		bool valid = false;
		uint32_t access = 0;
		uint64_t address = 0;
		uint64_t length = 0;
		// Where the region starts in the first of its extents.
		uint64_t first_offset = 0;
		std::vector<emu_sge> extents = {};
	};

	Region *find(uint32_t pd, uint32_t key);
	Region &find_valid(uint32_t pd, uint32_t key, Asker asker);

	const Bus &bus_;
	std::map<uint32_t, Region> regions_;
	// Each domain and key that has been registered, to tell a dead key from a wrong one.
	std::set<std::pair<uint32_t, uint32_t>> ever_bound_;
};
