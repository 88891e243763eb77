// SPDX-License-Identifier: GPL-2.0-only
// Why an adapter does not carry out a request.
#pragma once

#include <stdexcept>
#include <string>

#include "../abi.h"

// The text begins with the kind, by which the rig tells what a test may excuse.
class Refusal : public std::runtime_error {
public:
	// The peer used a key that was right until its region was invalidated or destroyed.
	static Refusal dead_key(const std::string &why)
	{
		return {EMU_PROTECTION_ERROR, "dead key: " + why};
	}
	static Refusal dma_fault(const std::string &why)
	{
		return {EMU_PROTECTION_ERROR, "DMA fault: " + why};
	}
	static Refusal violation(emu_status status, const std::string &why)
	{
		return {status, "violation: " + why};
	}

	// The same, as the other end's completion reports it.
	Refusal seen_as(emu_status remote_status) const { return {remote_status, what()}; }

	emu_status status;

private:
	Refusal(emu_status status, const std::string &text) : runtime_error(text), status(status) {}
};

inline void require(bool condition, emu_status status, const char *otherwise)
{
	if (!condition)
		throw Refusal::violation(status, otherwise);
}
