// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/monitor/line.hpp>
#include <rpcrdma/shim/report.h>
#include <utility>

namespace rpcrdma {

void Line::add(char character)
{
	if (length_ < capacity)
		text_[length_++] = character;
}

const char *Line::finish()
{
	text_[std::exchange(length_, 0)] = '\0';
	return text_;
}

void Line::add_digits(u64 number, u32 base, u32 at_least)
{
	char digits[sizeof("18446744073709551615")];
	u32 count = 0;

	for (; number != 0 || count < at_least; number /= base)
		digits[count++] = "0123456789abcdef"[number % base];
	while (count != 0)
		add(digits[--count]);
}

Line &Line::operator<<(const char *text)
{
	while (*text != '\0')
		add(*text++);
	return *this;
}

Line &Line::operator<<(u64 number)
{
	add_digits(number, 10, 1);
	return *this;
}

Line &Line::operator<<(int number)
{
	return number < 0 ? *this << "-" << -u32(number) : *this << u32(number);
}

Line &Line::operator<<(Hex number)
{
	(*this << "0x").add_digits(number.value, 16, 8);
	return *this;
}

Line &Line::operator<<(Seconds time)
{
	(*this << time.ms / 1000 << ".").add_digits(time.ms % 1000, 10, 3);
	return *this;
}

Line &Line::operator<<(const shim_address &address)
{
	char text[SHIM_ADDRESS_TEXT_SIZE];

	return *this << (shim_address_text(&address, text) ? text : "none");
}

Line &Line::operator<<(Host host)
{
	char text[SHIM_ADDRESS_TEXT_SIZE];

	shim_address_host_text(&host.address, text);
	return *this << (text[0] != '\0' ? text : "any");
}

} // namespace rpcrdma
