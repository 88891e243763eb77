#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Runs a command with the compiler that a kernel of the rig needs: in that kernel's chroot if it
# has one. The cache, the checkout and the temporary directory have the same paths there.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

(($# >= 2)) || die "usage: with-toolchain.sh KERNEL-DIRECTORY COMMAND..."
root=$1/toolchain
shift
[[ -e $root ]] || exec "$@"

# The mounts end with the namespace. objtool reads /proc.
enter() {
	local root=$1 shared
	for shared in /dev /proc "${TMPDIR:-/tmp}" "$2" "$3"; do
		mkdir -p "$root$shared"
		mount --rbind "$shared" "$root$shared"
	done
	shift 3
	exec chroot "$root" "$@"
}

namespaces=(--mount)
((EUID == 0)) || namespaces+=(--map-root-user)
unshare "${namespaces[@]}" true ||
	die "this kernel's compiler runs in a chroot, which needs root or user namespaces"
exec unshare "${namespaces[@]}" bash -ec "$(declare -f enter); enter \"\$@\"" enter \
	"$(realpath "$root")" "$TOP" "$CACHE" "$@"
