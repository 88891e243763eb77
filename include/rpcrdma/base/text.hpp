// SPDX-License-Identifier: GPL-2.0-only
// Reads text that an admin has written to a file in /proc.
#pragma once

#include <optional>
#include <rpcrdma/base/span.hpp>

namespace rpcrdma {

class Text : public Span<const char> {
public:
	constexpr Text(Span<const char> characters) : Span(characters) {}

	// Takes all up to the separator, and drops that too.
	constexpr Text take_until(char separator)
	{
		u32 length = 0;

		while (length < size() && (*this)[length] != separator)
			length++;

		const Text taken = first(length);
		*this = after(length + 1);
		return taken;
	}

	constexpr bool is(const char *word) const
	{
		for (const char character : *this) {
			if (*word == '\0' || character != *word)
				return false;
			word++;
		}
		return *word == '\0';
	}

	// Only decimal digits, and no more than the limit.
	constexpr std::optional<u32> number(u32 limit) const
	{
		u64 value = 0;

		for (const char digit : *this) {
			value = 10 * value + u32(digit - '0');
			if (digit < '0' || digit > '9' || value > limit)
				return std::nullopt;
		}
		return empty() ? std::nullopt : std::optional(u32(value));
	}
};

} // namespace rpcrdma
