// SPDX-License-Identifier: GPL-2.0-only
#include "habits.hpp"

namespace sim {
namespace {

constexpr Habits linux_nfsd = {.announces = true};
constexpr Habits old_linux_nfsd = {.pad = Habits::Pad::written};
constexpr Habits ganesha = {
	.omits_last_pad = true, .needs_short_segments = true, .pad = Habits::Pad::miscounted};
constexpr Habits freebsd = {.prefers_inline = true};
constexpr Habits vitastor = {
	.announces = true, .omits_last_pad = true, .needs_one_write_segment = true};
constexpr Habits libevpl = {.needs_short_segments = true};
constexpr Habits illumos = {.pad = Habits::Pad::in_next_segment};

constexpr u32 max_segments = 16; // libevpl aborts beyond them
constexpr u32 short_segment = 120 * KiB;

// Where a device has small regions, or gaps between bounce buffers, the in-tree client fails too.
bool has_large_regions(const Peer &peer)
{
	const Profile &device = peer.id->link->client.profile;

	return device.limits.max_region_pages >= 512 && !device.has(bounces);
}

void check_chunk(const Habits &habits, const Peer &peer, const Chunk &chunk)
{
	REQUIRE(chunk.size() <= max_segments, "a chunk of %zu segments", chunk.size());
	for (const Segment &segment : chunk) {
		REQUIRE(segment.length != 0, "an empty segment, which FreeBSD refuses");
		REQUIRE(!habits.needs_short_segments || !has_large_regions(peer) ||
				segment.length <= short_segment,
			"a segment of %u bytes is too long for the server", segment.length);
	}
}

} // namespace

Habits pick_habits()
{
	return one_of({linux_nfsd, linux_nfsd, old_linux_nfsd, ganesha, freebsd, vitastor, libevpl,
		       illumos});
}

void check_offer(const Habits &habits, const Peer &peer, const Frame &call)
{
	for (const Chunk &chunk : call.writes) {
		check_chunk(habits, peer, chunk);
		REQUIRE(!habits.needs_one_write_segment || !peer.announced ||
				!has_large_regions(peer) || chunk.size() == 1,
			"a Write chunk of %zu segments, where the server takes one", chunk.size());
	}
	check_chunk(habits, peer, call.reply.value_or(Chunk{}));
}

Chunk write_item(const Habits &habits, Peer &peer, const Chunk &chunk, const Message &reply,
		 Item item)
{
	const u32 pad = padded(item.length) - item.length;
	const u32 length = item.length + (habits.pad == Habits::Pad::written ? pad : 0);

	REQUIRE(length <= length_of(chunk), "a Write chunk has no room for its item");
	Chunk echo = peer.write(chunk, slice(reply.bytes, item.offset, length));
	// After a shorter item the excess only lengthens the Reply, which NFS does not mind.
	if (habits.pad == Habits::Pad::miscounted && length_of(chunk) == item.length + 4 &&
	    echo.back().length == 0 && chunk.back().length == 4)
		echo.back().length = item.length % 4;
	if (habits.pad != Habits::Pad::in_next_segment || pad == 0)
		return echo;

	size_t last = echo.size() - 1;
	while (echo[last].length == 0)
		last--;
	if (echo[last].length + pad > chunk[last].length)
		last++;
	// Only a region that ends just after the item can leave the next segment too short.
	REQUIRE(last < chunk.size(), "a Write chunk has no room for the pad");
	echo[last].length = std::min(echo[last].length + pad, chunk[last].length);
	if (length_of(echo) != item.length + pad)
		return peer.write(chunk, slice(reply.bytes, item.offset, item.length));
	return echo;
}

} // namespace sim
