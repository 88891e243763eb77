// SPDX-License-Identifier: GPL-2.0-only
// Bytes and errors as the script sees them.
#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>
#include <vector>

using Bytes = std::vector<uint8_t>;

// The leading x makes a word even of no bytes.
inline std::string to_text(std::span<const uint8_t> bytes)
{
	std::string text = "x";

	text.reserve(1 + 2 * bytes.size());
	for (const uint8_t byte : bytes) {
		text += "0123456789abcdef"[byte >> 4];
		text += "0123456789abcdef"[byte & 15];
	}
	return text;
}

inline Bytes to_bytes(const std::string &text)
{
	const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
	Bytes bytes;

	bytes.reserve(text.size() / 2);
	for (size_t at = 1; at + 1 < text.size(); at += 2)
		bytes.push_back(digit(text[at]) << 4 | digit(text[at + 1]));
	return bytes;
}

// For calls that return an errno, or -1 and set it.
inline void must(int status, const char *what)
{
	if (status != 0)
		throw std::system_error(status > 0 ? status : errno, std::generic_category(), what);
}

template <class T>
T *must(T *made, const char *what)
{
	must(made ? 0 : -1, what);
	return made;
}
