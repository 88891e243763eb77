// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/message.hpp>

namespace rpcrdma {

Result<> Message::init(const Recipe &recipe, shim_effort effort)
{
	home_ = recipe.home;
	iwarp_ = recipe.iwarp;
	return buffer_.init(*recipe.registry, recipe.size, SHIM_TO_DEVICE, effort);
}

XdrWriter Message::compose(Xid xid)
{
	xid_ = xid;
	registrations_ = {};
	key_to_invalidate_.reset();
	awaited_ = false;
	return XdrWriter(buffer_.bytes());
}

Result<ConstBytes> Message::seal(const XdrWriter &writer)
{
	if (writer.overflowed())
		return Errno::too_large;
	length_ = writer.length();
	// siw leaves the pages of a long unsignalled Send with TCP, beyond any later completion.
	awaited_ = iwarp_ && length_ >= page_size;
	return ConstBytes(buffer_.bytes().first(length_));
}

Result<> Message::compose_short(Xid xid, Credits credits, const XdrBuffer &rpc_message)
{
	XdrWriter writer = compose(xid);

	encode_short_header(writer, xid, credits);
	append(writer, rpc_message, {0, rpc_message.length()});
	TRY(seal(writer));
	return Done{};
}

void Message::compose_error(const Rejection &rejection, Credits credits)
{
	XdrWriter writer = compose(rejection.xid);

	encode_error(writer, rejection, credits);
	length_ = writer.length();
}

bool Message::emit(Batch &batch)
{
	if (!registrations_.emit_registrations(batch) || !batch.has_room())
		return false;

	SendRequest request{};
	request.opcode = key_to_invalidate_ ? SHIM_OP_SEND_WITH_INVALIDATE : SHIM_OP_SEND;
	request.invalidate_key = u32(key_to_invalidate_.value_or(RemoteKey{}));
	batch.add(request, buffer_.give_to_device(length_));
	return true;
}

void Message::retire(Outcome)
{
	home_->put(*this);
}

} // namespace rpcrdma
