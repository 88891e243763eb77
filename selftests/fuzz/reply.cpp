// SPDX-License-Identifier: GPL-2.0-only
// All that a client does with the bytes of a Reply: decode, and compare with what it offered.
#include <initializer_list>
#include <rpcrdma/proto/call_plan.hpp>
#include <rpcrdma/proto/credits.hpp>

#include "require.hpp"

using namespace rpcrdma;

namespace {

constexpr Segment offered[] = {
	{RemoteKey(1), 100, 0x1000},
	{RemoteKey(2), 4096, 0x2000},
	{RemoteKey(3), 3, 0x3000},
};

// What is accepted must be one run of our own memory, or the caller would read unwritten bytes.
void check_run(const WriteChunk &echo, u32 placed)
{
	const u32 pad = padding(placed);
	u32 index = 0;

	for (const Segment used : echo.segments) {
		require(index < Span(offered).size());
		if (placed == 0 && used.length == pad) {
			index++;
			continue;
		}
		require(used.length == min(placed, offered[index].length));
		require(used.length == 0 || used.key == offered[index].key);
		placed -= used.length;
		index++;
	}
	require(placed == 0);
}

void check_against(const Header &reply, ReplyForm form)
{
	const Result<u32> placed = check_reply(
		reply, form, form == ReplyForm::short_message ? Span<const Segment>() : offered);

	if (!placed)
		return;
	require(reply.reads.empty());
	if (reply.procedure == Procedure::no_message) {
		require(form == ReplyForm::reply_chunk && *placed >= rpc_prefix_size);
		check_run(reply.reply.value_or(WriteChunk{}), *placed);
	} else if (*placed != 0) {
		require(form == ReplyForm::write_chunk && reply.writes.size() == 1);
		check_run(*reply.writes.begin(), *placed);
		require(locate_placed_item(reply.payload, *placed, 128) <= reply.payload.size());
	}
}

} // namespace

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const ConstBytes message(data, u32(size));
	const Result<Header, Rejection> reply = decode_header(message);

	if (!reply)
		return 0;
	require(lies_within(reply->payload, message));
	require(!reply->carries(Direction::call) || !reply->carries(Direction::reply));

	const u32 window = CreditWindow::usable(reply->credits, Credits(128));
	require(window >= 1 && window <= 128);
	for (const ReplyForm form :
	     {ReplyForm::short_message, ReplyForm::write_chunk, ReplyForm::reply_chunk})
		check_against(*reply, form);
	return 0;
}
