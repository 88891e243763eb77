// SPDX-License-Identifier: GPL-2.0-only
// The chunk lists of a header (RFC 8166 section 4.3), as views of bytes that have been validated.
// They store nothing themselves, so a peer's counts cannot make us allocate.
#pragma once

#include <rpcrdma/proto/xdr.hpp>

namespace rpcrdma {

enum class RemoteKey : u32 {};

// The most Read chunks, and the most Write chunks, that one Call may have.
inline constexpr u32 max_chunks = 16;

// Registered memory of the requester.
struct Segment {
	static constexpr u32 wire_size = 4 * word_size;

	RemoteKey key{};
	u32 length = 0;
	u64 address = 0;

	static Segment read(XdrReader &reader)
	{
		const ConstBytes bytes = reader.take(wire_size);
		const auto word = [&](u32 index) { return word_at(bytes, index * word_size); };

		return {RemoteKey(word(0)), word(1), u64(word(2)) << 32 | word(3)};
	}

	void write(XdrWriter &writer) const
	{
		writer.words(u32(key), length, u32(address >> 32), u32(address));
	}

	constexpr Segment after(u32 bytes) const { return {key, length - bytes, address + bytes}; }
	constexpr Segment first(u32 bytes) const { return {key, min(length, bytes), address}; }
	constexpr bool operator==(const Segment &) const = default;
};

// An entry of the Read list, with the word that announces it.
struct ReadSegment {
	static constexpr u32 wire_size = 2 * word_size + Segment::wire_size;

	u32 position = 0;
	Segment segment;

	static ReadSegment read(XdrReader &reader)
	{
		const u32 position = word_at(reader.take(u64(2) * word_size), word_size);

		return {position, Segment::read(reader)};
	}
};

// Consecutive elements, each decoded when it is reached.
template <class Element>
class Sequence {
public:
	class Iterator {
	public:
		explicit Iterator(Sequence rest) : rest_(rest) {}

		Element operator*() const { return rest_.front(); }
		void operator++() { rest_.pop(); }
		bool operator==(const Iterator &other) const
		{
			return rest_.size() == other.rest_.size();
		}

	private:
		Sequence rest_;
	};

	Sequence() = default;
	Sequence(ConstBytes bytes, u32 count) : bytes_(bytes), count_(count) {}

	u32 size() const { return count_; }
	bool empty() const { return count_ == 0; }
	u32 wire_size() const { return bytes_.size(); }
	Iterator begin() const { return Iterator(*this); }
	Iterator end() const { return Iterator({}); }

	// For both, the sequence must not be empty.
	Element front() const { return Sequence(*this).pop(); }

	Element pop()
	{
		XdrReader reader(bytes_);
		const Element element = Element::read(reader);

		*this = {reader.rest(), count_ - 1};
		return element;
	}

private:
	ConstBytes bytes_;
	u32 count_ = 0;
};

// A Write chunk or the Reply chunk, with the word that announces it.
struct WriteChunk {
	Sequence<Segment> segments;

	static WriteChunk read(XdrReader &reader)
	{
		const u32 count = word_at(reader.take(u64(2) * word_size), word_size);

		return {{reader.take(u64(count) * Segment::wire_size), count}};
	}

	static constexpr u32 wire_size(u32 segment_count)
	{
		return 2 * word_size + segment_count * Segment::wire_size;
	}

	u64 length() const
	{
		u64 total = 0;

		for (Sequence<Segment> rest = segments; !rest.empty();)
			total += rest.pop().length;
		return total;
	}
};

using ReadList = Sequence<ReadSegment>;
using WriteList = Sequence<WriteChunk>;

} // namespace rpcrdma
