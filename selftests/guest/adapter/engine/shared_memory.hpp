// SPDX-License-Identifier: GPL-2.0-only
// Memory that a running guest uses too.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

using Bytes = std::span<uint8_t>;
// A buffer that is scattered. No piece is empty.
using Pieces = std::vector<Bytes>;

inline uint32_t load_acquire(uint32_t &word)
{
	return std::atomic_ref(word).load(std::memory_order_acquire);
}

inline void store_release(uint32_t &word, uint32_t value)
{
	std::atomic_ref(word).store(value, std::memory_order_release);
}

inline size_t size_of(const Pieces &pieces)
{
	size_t size = 0;

	for (const Bytes piece : pieces)
		size += piece.size();
	return size;
}

// The destination must have room.
inline void copy_pieces(const Pieces &source, Pieces destination)
{
	auto room = destination.begin();

	for (Bytes piece : source) {
		while (!piece.empty()) {
			const size_t step = std::min(piece.size(), room->size());

			memmove(room->data(), piece.data(), step);
			piece = piece.subspan(step);
			*room = room->subspan(step);
			if (room->empty())
				++room;
		}
	}
}
