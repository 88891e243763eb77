#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# join-cxx.sh TOP SOURCE...: prints one C++ file that includes all the sources, which are named from
# TOP. Compiled as a whole program, it lets g++ inline across files. Only what the shims' headers
# declare stays visible.

set -eu

headers=$1/include/rpcrdma/shim
shift

for header in cm paths report svc verbs xprt; do
	echo "#include <rpcrdma/shim/$header.h>"
done
sed -n 's/^[a-z][^(]*\b\(rpcrdma_[a-z_]*\)\((.*\|;\)$/\1/; T; p' "$headers/cm.h" "$headers/paths.h" \
	"$headers/report.h" "$headers/svc.h" "$headers/verbs.h" "$headers/xprt.h" |
	sed 's/.*/extern "C" __attribute__((externally_visible)) decltype(&) &;/'
printf '#include "%s"\n' "$@"
