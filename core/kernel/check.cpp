// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/check.hpp>

// The compiler refers to this from the tables of abstract classes.
extern "C" void __cxa_pure_virtual(); // NOLINT(bugprone-reserved-identifier)

void __cxa_pure_virtual()
{
	rpcrdma::check(false);
}
