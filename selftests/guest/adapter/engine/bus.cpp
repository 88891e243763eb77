// SPDX-License-Identifier: GPL-2.0-only
#include "bus.hpp"

#include <sstream>

#include "refusal.hpp"

namespace {

// The rig has QEMU put the RAM beyond its first 2 GiB at 4 GiB.
constexpr uint64_t low_ram_end = 2ULL << 30;
constexpr uint64_t high_ram_start = 4ULL << 30;

// VT-d's legacy mode: root and context entries of two words, then second-level page tables.
constexpr uint64_t address_bits = 0xf'ffff'ffff'f000;
constexpr uint64_t width_bits = 7;
constexpr uint64_t readable = 1;
constexpr uint64_t writable = 2;
constexpr uint64_t large_page = 128;
constexpr unsigned page_shift = 12;
constexpr unsigned level_shift = 9;

} // namespace

Bus::Bus(std::string guest, const Slot &slot)
	: guest_(std::move(guest)), ram_(slot.ram()), bar_(slot.bar())
{
}

void Bus::fault(uint64_t address, const char *problem) const
{
	std::ostringstream why;

	why << "the " << guest_ << "'s address 0x" << std::hex << address << ' ' << problem;
	throw Refusal::dma_fault(why.str());
}

// The range is within one page.
Bytes Bus::physical(uint64_t address, uint64_t length) const
{
	const bool high = address >= high_ram_start;
	const uint64_t offset = high ? address - high_ram_start + low_ram_end : address;

	if (offset >= ram_.size() || (!high && address >= low_ram_end))
		fault(address, "is outside RAM");
	return ram_.subspan(offset, length);
}

uint64_t Bus::table_word(uint64_t table, uint64_t index) const
{
	const Bytes word = physical((table & address_bits) + index * 8, 8);

	return std::atomic_ref(*reinterpret_cast<uint64_t *>(word.data())).load();
}

// Nothing is cached, so an unmapping takes effect at once.
uint64_t Bus::translate(uint64_t address, Dma dma) const
{
	const emu_iommu &iommu = bar_.iommu;

	if (!iommu.root_table)
		return address;
	bar_.counters.translations++;

	const uint64_t contexts = table_word(iommu.root_table, iommu.bus * 2ULL);
	const unsigned levels = 2 + (table_word(contexts, iommu.function * 2ULL + 1) & width_bits);
	uint64_t entry = table_word(contexts, iommu.function * 2ULL);
	unsigned shift = page_shift + levels * level_shift;

	if (shift < 64 && address >> shift)
		fault(address, "is beyond the IOMMU's range");
	do {
		shift -= level_shift;
		entry = table_word(entry, (address >> shift) % (1U << level_shift));
		if (!(entry & (readable | writable)))
			fault(address, "is not mapped in the IOMMU");
		if (!(entry & (dma == Dma::write ? writable : readable)))
			fault(address, "is mapped in the IOMMU for the other direction");
	} while (shift > page_shift && !(entry & large_page));
	return (entry & address_bits) + address % (1ULL << shift);
}

void Bus::add_range(Pieces &pieces, uint64_t address, uint64_t length, Dma dma) const
{
	while (length) {
		const uint64_t step = std::min(length, EMU_PAGE_SIZE - address % EMU_PAGE_SIZE);

		pieces.push_back(physical(translate(address, dma), step));
		address += step;
		length -= step;
	}
}

void Bus::read(uint64_t address, void *data, size_t length) const
{
	Pieces source;

	add_range(source, address, length, Dma::read);
	copy_pieces(source, {{static_cast<uint8_t *>(data), length}});
}

void Bus::write(uint64_t address, void *data, size_t length) const
{
	Pieces destination;

	add_range(destination, address, length, Dma::write);
	copy_pieces({{static_cast<uint8_t *>(data), length}}, destination);
}

void Bus::publish(uint64_t address, uint32_t word) const
{
	const Bytes place = physical(translate(address, Dma::write), sizeof(word));

	store_release(*reinterpret_cast<uint32_t *>(place.data()), word);
}
