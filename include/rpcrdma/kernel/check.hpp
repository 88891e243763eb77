// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <rpcrdma/shim/report.h>

namespace rpcrdma {

// Reports a broken invariant of ours, never bad input. Returns the condition, so that the
// caller can give up on the connection instead of on the machine.
inline bool check(bool condition, const char *file = __builtin_FILE(), u32 line = __builtin_LINE())
{
	if (!condition) [[unlikely]]
		shim_report_bug(file, line);
	return condition;
}

} // namespace rpcrdma
