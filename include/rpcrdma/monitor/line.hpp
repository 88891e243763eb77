// SPDX-License-Identifier: GPL-2.0-only
// One line of text, for the kernel log or a /proc file. What does not fit is left out.
//
//	line << "after " << attempts << " attempts";
//	line.field("peer", address);
#pragma once

#include <rpcrdma/base/time.hpp>

namespace rpcrdma {

struct Hex {
	u32 value;
};

struct Seconds {
	u64 ms;
};

// An address without its port.
struct Host {
	const shim_address &address;
};

class Line : Pinned {
public:
	Line &operator<<(const char *text);
	Line &operator<<(u64 number);
	Line &operator<<(u32 number) { return *this << u64(number); }
	Line &operator<<(int number);
	Line &operator<<(Hex number);
	Line &operator<<(Seconds time);
	Line &operator<<(const shim_address &address);
	Line &operator<<(Host host);

	// Appends key=value. No value has a space in it.
	template <class Value>
	Line &field(const char *key, const Value &value)
	{
		return *this << (length_ == 0 ? "" : " ") << key << "=" << value;
	}

	// Ends the line and starts a new one. The text lasts until more is added.
	const char *finish();

private:
	static constexpr u32 capacity = 2000;

	void add(char character);
	void add_digits(u64 number, u32 base, u32 at_least);

	u32 length_ = 0;
	char text_[capacity + 1]{};
};

} // namespace rpcrdma
