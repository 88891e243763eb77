#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# check-kernel.sh SERIES AUTO.CONF COMPILER...: fails, with one sentence, if the module cannot work
# on a kernel, or has not been tested on its like and UNTESTED_KERNEL is not 1.

set -eu

series=$1
config=$2
shift 2

refuse() {
	echo "error: $*." >&2
	exit 1
}

untested() {
	[ "${UNTESTED_KERNEL:-}" = 1 ] ||
		refuse "rpcrdma is untested $1; set UNTESTED_KERNEL=1 to build it at your own risk"
}

# has OPTION [VALUE]
has() {
	grep -qx "CONFIG_$1=${2:-[ym]}" "$config"
}

# needs OPTION DESCRIPTION
needs() {
	has "$1" || refuse "rpcrdma needs $2, which this kernel lacks (CONFIG_$1)"
}

! has SUNRPC_XPRT_RDMA y ||
	refuse "this kernel has its own rpcrdma built in (CONFIG_SUNRPC_XPRT_RDMA=y)," \
		"which no module can replace"
needs SUNRPC "the RPC layer of NFS"
needs SUNRPC_BACKCHANNEL "the callback support that comes with the NFSv4.1 client"
needs INFINIBAND "the RDMA core"
needs INFINIBAND_ADDR_TRANS "the RDMA connection manager"
needs PROC_FS "/proc"
needs SYSCTL "/proc/sys"
needs 64BIT "a 64-bit architecture"
! has CC_IS_CLANG ||
	refuse "this kernel was built with Clang (CONFIG_CC_IS_CLANG), and rpcrdma needs GCC"

printf '#include <optional>\nstatic_assert(__GNUC__ >= 12);\n' |
	"$@" -x c++ -std=gnu++20 -ffreestanding -fsyntax-only - 2>/dev/null ||
	refuse "rpcrdma needs g++ 12 or later, with its headers, and '$*' cannot compile C++20:" \
		"install the g++ of the same version"

tested=$(grep -o '^[0-9.]*' "${0%/*}/kernel-series")
echo "$tested" | grep -qxF "$series" ||
	untested "on Linux $series, being made for $(echo "$tested" | xargs |
		sed 's/ /, /g; s/\(.*\),/\1 and/')"
has X86_64 || has ARM64 || untested "on architectures other than x86-64 and arm64"
! has RANDSTRUCT || untested "with randomised structure layouts (CONFIG_RANDSTRUCT)"
