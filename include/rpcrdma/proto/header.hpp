// SPDX-License-Identifier: GPL-2.0-only
// The RPC-over-RDMA version 1 header (RFC 8166 section 4), for both roles.
#pragma once

#include <optional>
#include <rpcrdma/base/result.hpp>
#include <rpcrdma/proto/chunks.hpp>

namespace rpcrdma {

enum class Xid : u32 {};
enum class Credits : u32 {};

enum class Procedure : u32 {
	message = 0,	// RDMA_MSG
	no_message = 1, // RDMA_NOMSG
	done = 3,	// RDMA_DONE
	error = 4,	// RDMA_ERROR
};

enum class ErrorCode : u32 {
	version = 1, // ERR_VERS
	chunk = 2,   // ERR_CHUNK
};

// The second word of an RPC message.
enum class Direction : u32 { call = 0, reply = 1 };

// In an RPC Call: RFC 5531 section 9, and RFC 2203 section 5.
inline constexpr u32 procedure_offset = 5 * word_size;
inline constexpr u32 flavour_offset = 6 * word_size;
inline constexpr u32 gss_service_offset = 11 * word_size;
inline constexpr u32 null_procedure = 0;
inline constexpr u32 rpcsec_gss = 6;
inline constexpr u32 gss_integrity = 2;
inline constexpr u32 gss_privacy = 3;

inline constexpr u32 protocol_version = 1;
inline constexpr u32 short_header_size = 7 * word_size;
// The XID and the direction: the least that an RPC message has.
inline constexpr u32 rpc_prefix_size = 2 * word_size;

// Points into the message that it was decoded from.
struct Header {
	Xid xid{};
	Credits credits{};
	Procedure procedure{};
	ReadList reads;
	WriteList writes;
	std::optional<WriteChunk> reply;
	ConstBytes payload; // the inline part of the RPC message; RDMA_MSG only

	bool has_chunks() const { return !reads.empty() || !writes.empty() || reply; }
	bool carries(Direction direction) const;
	bool carries_gss() const;
	// An inline Call that creates or destroys an RPCSEC_GSS context, or pings with one.
	bool carries_gss_control() const;
};

// Why a message is unusable. A requester always drops it; a responder sends the answer, if any.
struct Rejection {
	Xid xid{};
	u32 version = protocol_version;
	std::optional<ErrorCode> answer;

	// For a message that could not be decoded.
	RARE static Rejection of(ConstBytes message);
	static Rejection bad_chunk(Xid xid) { return {xid, protocol_version, ErrorCode::chunk}; }
};

// Both take time linear in the message. After a failure the header is of no use.
[[nodiscard]] bool decode_header(ConstBytes message, Header &header);
Result<Header, Rejection> decode_header(ConstBytes message);

void encode_fixed_fields(XdrWriter &writer, Xid xid, Credits credits, Procedure procedure);
void encode_short_header(XdrWriter &writer, Xid xid, Credits credits);
// In a header that has been encoded.
void set_credits(Bytes header, Credits credits);
// The RPC message that calls procedure 0, without credentials.
void encode_null_call(XdrWriter &writer, Xid xid, u32 program, u32 version);
void encode_error(XdrWriter &writer, const Rejection &rejection, Credits credits);

// XDR's "optional-data" words, which announce and end the lists.
inline constexpr u32 item_present = 1;
inline constexpr u32 item_absent = 0;

} // namespace rpcrdma
