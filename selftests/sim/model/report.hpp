// SPDX-License-Identifier: GPL-2.0-only
// The one journal of a seed, and an admin who reads it at any moment.
#pragma once

namespace sim {

void open_journal();
// Fails unless an event gives this cause, by its name, within a second.
void expect_cause(const char *name);
// Fails unless every record has been closed.
void close_journal();

} // namespace sim
