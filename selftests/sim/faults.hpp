// SPDX-License-Identifier: GPL-2.0-only
// The faults of a seed, and how often each has hit each state of a connection.
#pragma once

#include "nfs.hpp"

namespace sim {

// Each waits for a connection to reach some state, and the run to reach one of its RPCs.
void plan_faults(Mount &mount, u32 count, u32 rpcs);
// Returns once no fault is in force any more.
void stop_faults();

// Prints the table. Returns false if a pair that is possible was never hit.
bool report_faults();

} // namespace sim
