# shellcheck shell=sh disable=SC2034 # the scripts that source this file read its variables
# SPDX-License-Identifier: GPL-2.0-only
#
# Shared by the scripts here, which run in the checkout or in its copy under /usr/src.

set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin

TOP=$(cd "$(dirname "$0")/.." && pwd)
if [ -e "$TOP/dkms.conf" ]; then
	settings=$TOP/dkms.conf
else
	settings=$TOP/packaging/dkms.conf
fi
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"$/\1/p' "$settings")
SOURCE=/usr/src/rpcrdma-$VERSION
MODPROBE_RULES=/usr/lib/modprobe.d/rpcrdma-dkms.conf
DEPMOD_RULES=/usr/lib/depmod.d/zzz-rpcrdma.conf
DEB_HOOKS='/etc/kernel/postinst.d/dkms-rpcrdma /etc/kernel/header_postinst.d/dkms-rpcrdma'
UNIT=nfsrdma-paths.service
RPM_HOOK=/usr/lib/kernel/install.d/45-rpcrdma.install

tell() {
	echo "rpcrdma: $*" | fold -s -w 100 >&2
}

fail() {
	echo "error: $*" >&2
	exit 1
}

# copy_release DIRECTORY: all that the packages are made from.
copy_release() {
	mkdir "$1"
	(cd "$TOP" && xargs cp -r -t "$1/" .gitignore Kbuild README.md CHANGELOG.md COPYING \
		Documentation debian packaging scripts <scripts/build/source-folders)
}
