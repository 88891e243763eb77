#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# check-cxx-objects.sh NM OBJECT: fails if a C++ object has a global constructor, which the
# module loader would silently skip, or reaches the kernel other than through a shim.

set -eu

symbols=$("$1" "$2")

echo "$symbols" | awk -v object="$2" '
BEGIN {
	ours = "^(shim_|rpcrdma_|_Z[A-Z]*7rpcrdma|_ZThn[0-9]+_NK?7rpcrdma)"
	builtins = "^(memcpy|memmove|memset|memcmp|__cxa_pure_virtual)$"
	mitigations = "^(__x86_(return|indirect)_|__(ref_)?stack_chk_)"
	instrumentation = "^(__fentry__|_?mcount|__(asan|ubsan|tsan|gcov|sanitizer_cov)_)"
}

function refuse(reason) {
	printf "%s: error: %s\n", object, reason
	failed = 1
}

$NF ~ /^_GLOBAL__sub_I_/ {
	refuse("global constructor " $NF "; make the variable constinit")
}

NF == 2 && $2 !~ ours && $2 !~ builtins && $2 !~ mitigations && $2 !~ instrumentation {
	refuse("forbidden import " $2 "; C++ reaches the kernel only through shim_* functions")
}

END { exit failed }
' >&2
