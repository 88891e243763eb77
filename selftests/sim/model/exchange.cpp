// SPDX-License-Identifier: GPL-2.0-only
#include "exchange.hpp"

#include <rpcrdma/shim/report.h>

namespace sim {
namespace {

constexpr u32 first_xid = 0x51000000;
constexpr u32 noise_size = 4 * MiB;

std::deque<Exchange> exchanges;

// The same for every seed, which only chooses where to start in it.
const Bytes noise = [] {
	Bytes bytes(noise_size);

	std::ranges::generate(bytes, [] { return u8(random_bits()); });
	return bytes;
}();

} // namespace

u32 word_at(const Bytes &bytes, size_t offset)
{
	u32 value = 0;

	REQUIRE(offset + 4 <= bytes.size(), "a message ends too early");
	for (size_t at = offset; at < offset + 4; at++)
		value = value << 8 | bytes[at];
	return value;
}

void set_word(Bytes &bytes, size_t offset, u32 value)
{
	for (size_t at = offset + 4; at-- > offset; value >>= 8)
		bytes.at(at) = u8(value);
}

void add_words(Bytes &bytes, std::initializer_list<u32> words)
{
	for (const u32 word : words) {
		bytes.resize(bytes.size() + 4);
		set_word(bytes, bytes.size() - 4, word);
	}
}

void add_noise(Bytes &bytes, u32 length)
{
	const u8 *start = &noise[below(noise_size - length)];

	bytes.insert(bytes.end(), start, start + length);
}

Bytes slice(const Bytes &bytes, size_t offset, size_t length)
{
	REQUIRE(offset + length <= bytes.size(), "a message ends too early");
	return {bytes.data() + offset, bytes.data() + offset + length};
}

u32 pick_size(u32 limit)
{
	const shim_settings &settings = rpcrdma_settings;
	const u32 dice = below(1000);
	u32 size = limit - (one_in(2) ? 0 : below(u64(2) * page_size) % (limit + 1));

	if (dice < 300)
		size = below(600);
	else if (dice < 600)
		size = one_of({KiB, settings.client_send_size.value,
			       settings.client_receive_size.value,
			       settings.server_message_size.value}) -
		       below(400);
	else if (dice < 700)
		size = between(1, 2) * page_size - 4 + below(9);
	else if (dice < 980)
		size = below(20'000);
	else if (dice < 997)
		size = below(200'000);
	return std::min(size, limit);
}

Message::Message(u32 xid, bool is_reply, u32 noise_length)
{
	add_words(bytes, {xid, is_reply});
	add_noise(bytes, padded(noise_length));
}

void Message::add_item(u32 length)
{
	add_words(bytes, {length});
	items.push_back({size(), length});
	add_noise(bytes, length);
	bytes.resize(items.back().end());
}

void Message::check(Bytes received, bool may_be_cut, const char *what) const
{
	const u32 xid = word_at(bytes, 0);

	REQUIRE(received.size() == size() || (may_be_cut && received.size() < size()),
		"%s %#x has %zu bytes, not %u", what, xid, received.size(), size());
	for (const Item &item : items) {
		for (u32 at = item.offset + item.length; at < item.end() && at < received.size();
		     at++)
			received[at] = 0;
	}
	if (memcmp(received.data(), bytes.data(), received.size()) != 0)
		fail("%s %#x differs at byte %td of %u", what, xid,
		     std::mismatch(received.begin(), received.end(), bytes.begin()).first -
			     received.begin(),
		     size());
}

Exchange &new_exchange(u32 call_noise, u32 reply_noise)
{
	const u32 xid = first_xid + u32(exchanges.size());

	if (exchanges.empty())
		at_end_of_seed.emplace_back([] { exchanges.clear(); });
	exchanges.push_back(
		{xid, Message(xid, false, call_noise), Message(xid, true, reply_noise)});
	return exchanges.back();
}

// RFC 5531 section 9: a Call of RPC version 2 to procedure 0, with AUTH_NONE twice.
std::optional<Message> answer_null(const Bytes &call)
{
	const u32 xid = word_at(call, 0);

	if (find_exchange(xid) || call.size() != 40 || word_at(call, 4) != 0 ||
	    word_at(call, 8) != 2 || slice(call, 20, 20) != Bytes(20))
		return std::nullopt;
	return Message(xid, true, 16);
}

Exchange *find_exchange(u32 xid)
{
	return xid - first_xid < exchanges.size() ? &exchanges[xid - first_xid] : nullptr;
}

} // namespace sim
