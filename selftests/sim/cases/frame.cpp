// SPDX-License-Identifier: GPL-2.0-only
#include "frame.hpp"

namespace sim {
namespace {

struct Reader {
	u32 word() { return word_at(bytes, (at += 4) - 4); }

	bool item_follows()
	{
		const u32 flag = word();

		REQUIRE(flag <= 1, "a list has the flag %u", flag);
		return flag == 1;
	}

	Segment segment()
	{
		Segment segment = {word(), word(), u64(word()) << 32};

		segment.address |= word();
		return segment;
	}

	Chunk chunk()
	{
		Chunk chunk;

		for (u32 count = word(); count != 0; count--)
			chunk.push_back(segment());
		return chunk;
	}

	const Bytes &bytes;
	size_t at = 0;
};

void add_segment(Bytes &bytes, const Segment &segment)
{
	add_words(bytes,
		  {segment.key, segment.length, u32(segment.address >> 32), u32(segment.address)});
}

void add_chunk(Bytes &bytes, const Chunk &chunk)
{
	add_words(bytes, {1, u32(chunk.size())});
	for (const Segment &segment : chunk)
		add_segment(bytes, segment);
}

} // namespace

u32 length_of(const Chunk &chunk)
{
	u32 length = 0;

	for (const Segment &segment : chunk)
		length += segment.length;
	return length;
}

Frame Frame::decode(const Bytes &bytes)
{
	Reader reader{bytes};
	Frame frame = {reader.word(), reader.word(), reader.word(), reader.word()};

	if (frame.type != rdma_error) {
		REQUIRE(frame.version == 1 && frame.type <= rdma_nomsg,
			"a message of no known kind");
		while (reader.item_follows())
			frame.reads.push_back({reader.word(), reader.segment()});
		while (reader.item_follows())
			frame.writes.push_back(reader.chunk());
		if (reader.item_follows())
			frame.reply = reader.chunk();
	}
	frame.payload = slice(bytes, reader.at, bytes.size() - reader.at);
	REQUIRE(frame.payload.empty() == (frame.type == rdma_nomsg), "a misplaced payload");
	return frame;
}

Bytes Frame::encode() const
{
	Bytes bytes;

	add_words(bytes, {xid, version, credits, type});
	if (type != rdma_error) {
		for (const Read &read : reads) {
			add_words(bytes, {1, read.position});
			add_segment(bytes, read.segment);
		}
		add_words(bytes, {0});
		for (const Chunk &chunk : writes)
			add_chunk(bytes, chunk);
		add_words(bytes, {0});
		if (reply)
			add_chunk(bytes, *reply);
		else
			add_words(bytes, {0});
	}
	bytes.insert(bytes.end(), payload.begin(), payload.end());
	return bytes;
}

Bytes Frame::garble() const
{
	Bytes bytes = encode();
	const size_t at = size_t(4) * between(3, u32(bytes.size() - payload.size()) / 4 - 1);
	const u32 word = word_at(bytes, at);

	set_word(bytes, at,
		 one_of({0U, 1U, word - 1, word + 1, word - 4, word + 4, word + page_size, 1U << 28,
			 1U << 31, ~3U, ~0U}));
	return bytes;
}

std::vector<u32> Frame::keys() const
{
	std::vector<u32> keys;
	const auto add = [&](const Chunk &chunk) {
		for (const Segment &segment : chunk)
			keys.push_back(segment.key);
	};

	for (const Read &read : reads)
		keys.push_back(read.segment.key);
	for (const Chunk &chunk : writes)
		add(chunk);
	add(reply.value_or(Chunk{}));
	return keys;
}

Bytes without(const Message &message, const std::vector<Item> &items)
{
	Bytes rest = message.bytes;

	for (auto item = items.rbegin(); item != items.rend(); ++item)
		rest.erase(rest.begin() + item->offset, rest.begin() + item->end());
	return rest;
}

} // namespace sim
