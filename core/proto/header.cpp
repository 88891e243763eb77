// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/proto/header.hpp>

namespace rpcrdma {
namespace {

// The XID, the version, the credits and the procedure.
constexpr u32 fixed_fields_size = 4 * word_size;
constexpr u32 empty_lists_size = short_header_size - fixed_fields_size;

bool item_follows(const XdrReader &reader)
{
	return word_at(reader.rest(), 0) == item_present;
}

bool end_of_list(XdrReader &reader)
{
	return reader.word() == item_absent && !reader.overrun();
}

template <class Element>
Sequence<Element> read_list(XdrReader &reader, auto visit)
{
	const ConstBytes start = reader.rest();
	u32 count = 0;

	for (; item_follows(reader); count++)
		visit(Element::read(reader));
	return {start.first(start.size() - reader.rest().size()), count};
}

bool read_chunks(XdrReader &reader, Header &header)
{
	u32 position_bits = 0;

	header.reads = read_list<ReadSegment>(
		reader, [&](const ReadSegment &entry) { position_bits |= entry.position; });
	if (!end_of_list(reader) || position_bits % word_size != 0)
		return false;

	header.writes = read_list<WriteChunk>(reader, [](const WriteChunk &) {});
	if (!end_of_list(reader) || header.writes.size() > max_chunks)
		return false;

	if (!item_follows(reader))
		return end_of_list(reader);
	header.reply = WriteChunk::read(reader);
	return !reader.overrun();
}

bool read_error(XdrReader &reader)
{
	const auto code = ErrorCode(reader.word());

	if (code == ErrorCode::version)
		reader.take(u64(2) * word_size);
	return !reader.overrun() && (code == ErrorCode::version || code == ErrorCode::chunk);
}

// An RPC message starts with its XID, which the header repeats.
bool read_payload(ConstBytes payload, Header &header)
{
	header.payload = payload;
	return payload.size() >= rpc_prefix_size && Xid(word_at(payload, 0)) == header.xid;
}

OUT_OF_LINE bool read_any_body(ConstBytes body, Header &header)
{
	XdrReader reader(body);

	header.payload = {};
	switch (header.procedure) {
	case Procedure::message:
		return read_chunks(reader, header) && read_payload(reader.rest(), header);
	case Procedure::no_message:
		return read_chunks(reader, header) && header.has_chunks();
	case Procedure::error:
		return read_error(reader);
	default:
		return false;
	}
}

// Most have no chunk. A READ or a WRITE usually has one, of one segment, which takes as much room
// in either list.
bool read_message_body(ConstBytes body, Header &header)
{
	constexpr u32 chunk_size = ReadSegment::wire_size;
	constexpr u32 lists_size = empty_lists_size + chunk_size;
	const auto word = [&](u32 index) { return word_at(body, index * word_size); };

	if (body.size() >= empty_lists_size && word(0) == item_absent && word(1) == item_absent &&
	    word(2) == item_absent)
		return read_payload(body.after(empty_lists_size), header);
	if (body.size() < lists_size || word(7) != item_absent || word(8) != item_absent)
		return read_any_body(body, header);

	if (word(0) == item_absent && word(1) == item_present && word(2) == 1)
		header.writes = {body.slice({word_size, chunk_size}), 1};
	else if (word(0) == item_present && word(1) % word_size == 0 && word(6) == item_absent)
		header.reads = {body.first(chunk_size), 1};
	else
		return read_any_body(body, header);
	return read_payload(body.after(lists_size), header);
}

} // namespace

bool Header::carries(Direction direction) const
{
	return procedure == Procedure::message &&
	       Direction(word_at(payload, word_size)) == direction;
}

bool Header::carries_gss() const
{
	return word_at(payload, flavour_offset) == rpcsec_gss;
}

bool Header::carries_gss_control() const
{
	return carries_gss() && word_at(payload, procedure_offset) == null_procedure;
}

bool decode_header(ConstBytes message, Header &header)
{
	if (message.size() < fixed_fields_size || word_at(message, word_size) != protocol_version)
		[[unlikely]]
		return false;
	header.xid = Xid(word_at(message, 0));
	header.credits = Credits(word_at(message, 2 * word_size));
	header.procedure = Procedure(word_at(message, 3 * word_size));
	header.reads = {};
	header.writes = {};
	header.reply.reset();

	const ConstBytes body = message.after(fixed_fields_size);
	if (header.procedure == Procedure::message) [[likely]]
		return read_message_body(body, header);
	return read_any_body(body, header);
}

Rejection Rejection::of(ConstBytes message)
{
	const Xid xid = Xid(word_at(message, 0));
	const u32 version = word_at(message, word_size);
	const auto procedure = Procedure(word_at(message, 3 * word_size));

	// An error never gets an answer, so that two peers cannot keep each other busy.
	if (message.size() < short_header_size || procedure == Procedure::error)
		return {xid};
	if (version != protocol_version)
		return {xid, version, ErrorCode::version};
	return procedure == Procedure::done ? Rejection{xid} : bad_chunk(xid);
}

Result<Header, Rejection> decode_header(ConstBytes message)
{
	Header header;

	if (!decode_header(message, header))
		return Rejection::of(message);
	return header;
}

void encode_fixed_fields(XdrWriter &writer, Xid xid, Credits credits, Procedure procedure)
{
	writer.words(u32(xid), protocol_version, u32(credits), u32(procedure));
}

void encode_short_header(XdrWriter &writer, Xid xid, Credits credits)
{
	encode_fixed_fields(writer, xid, credits, Procedure::message);
	writer.words(item_absent, item_absent, item_absent);
}

void set_credits(Bytes header, Credits credits)
{
	XdrWriter(header.after(2 * word_size)).word(u32(credits));
}

// RFC 5531 section 9.
void encode_null_call(XdrWriter &writer, Xid xid, u32 program, u32 version)
{
	constexpr u32 rpc_version = 2;
	constexpr u64 empty_auth_none = 0;

	writer.word(u32(xid));
	writer.word(u32(Direction::call));
	writer.word(rpc_version);
	writer.word(program);
	writer.word(version);
	writer.word(null_procedure);
	writer.hyper(empty_auth_none); // the credential
	writer.hyper(empty_auth_none); // the verifier
}

void encode_error(XdrWriter &writer, const Rejection &rejection, Credits credits)
{
	const ErrorCode code = rejection.answer.value_or(ErrorCode::chunk);

	writer.word(u32(rejection.xid));
	writer.word(rejection.version);
	writer.word(u32(credits));
	writer.word(u32(Procedure::error));
	writer.word(u32(code));
	if (code == ErrorCode::version) {
		writer.word(protocol_version); // the lowest that we speak
		writer.word(protocol_version); // and the highest
	}
}

} // namespace rpcrdma
