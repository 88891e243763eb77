#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# build-for-kernels.sh [RELEASE...]: has DKMS build, sign and install the module for those kernels,
# or for all, and says what became of each. Fails if a build failed, or no kernel got the module.

# shellcheck source=packaging/common.sh
. "${0%/*}/common.sh"

# DKMS's exit status for a kernel that BUILD_EXCLUSIVE_KERNEL leaves out.
EXCLUDED=77
installed=
failed=

keeps_stock() {
	tell "Linux $release keeps its own module: $*"
}

# DKMS would overwrite the module of a vendor's stack, and not bring it back. Outside Debian, the
# kernel's own is there too once DKMS has removed ours.
foreign_module() {
	! dkms status -m rpcrdma -v "$VERSION" -k "$release" | grep -q ': installed' &&
		find "/lib/modules/$release/updates" -name 'rpcrdma.ko*' 2>/dev/null |
		while read -r file; do
			[ "$(modinfo -F intree "$file" 2>/dev/null)" = Y ] || echo "$file"
		done | grep .
}

build() {
	status=0
	dkms install -m rpcrdma -v "$VERSION" -k "$release" >&2 || status=$?
	if [ "$status" -eq "$EXCLUDED" ]; then
		keeps_stock "that series is not supported."
	elif [ "$status" -ne 0 ]; then
		# The next build removes DKMS's own copy.
		log=/var/lib/dkms/rpcrdma/$VERSION/make-$release.log
		cp "${log%/*}/build/make.log" "$log" || true
		grep -s -m 3 'error:' "$log" >&2 || true
		keeps_stock "the build failed; see $log. To try again:" \
			"dkms install rpcrdma/$VERSION -k $release"
		failed=yes
	elif [ "$(modinfo -k "$release" -F version rpcrdma)" != "$VERSION" ]; then
		tell "Linux $release prefers $(modinfo -k "$release" -n rpcrdma); see depmod.d(5)."
		failed=yes
	else
		tell "version $VERSION is installed for Linux $release."
		installed=yes
	fi
}

[ $# -gt 0 ] || set -- /lib/modules/*
for release; do
	release=${release##*/}
	# Without this file the kernel is gone, or its package has yet to run our hook.
	[ -e "/lib/modules/$release/modules.dep" ] || continue
	if [ ! -e "/lib/modules/$release/build/include" ]; then
		keeps_stock "its headers are missing (Debian: linux-headers-$release)."
	elif other=$(foreign_module); then
		tell "Linux $release keeps $other, which is not ours. Remove it, and install again."
		failed=yes
	else
		build
	fi
done
[ -n "$installed" ] && [ -z "$failed" ]
