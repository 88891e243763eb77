// SPDX-License-Identifier: GPL-2.0-only
// DMA: from bus addresses, through the guest's IOMMU if it has one, to its RAM.
#pragma once

#include <string>

#include "slot.hpp"

enum class Dma { read, write };

class Bus {
public:
	Bus(std::string guest, const Slot &slot);

	void add_range(Pieces &pieces, uint64_t address, uint64_t length, Dma dma) const;
	void read(uint64_t address, void *data, size_t length) const;
	void write(uint64_t address, void *data, size_t length) const;
	// The guest sees all earlier writes before it sees this one.
	void publish(uint64_t address, uint32_t word) const;

private:
	uint64_t translate(uint64_t address, Dma dma) const;
	uint64_t table_word(uint64_t table, uint64_t index) const;
	Bytes physical(uint64_t address, uint64_t length) const;
	[[noreturn]] void fault(uint64_t address, const char *problem) const;

	std::string guest_;
	Bytes ram_;
	emu_bar &bar_;
};
