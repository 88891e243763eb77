#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# copy-files.sh module ROOT: the module's sources for DKMS, and the rules for modprobe and depmod.
# copy-files.sh deb-hooks|rpm-hook ROOT: what builds it for a new kernel, in that family of systems.
# copy-files.sh command PREFIX: nfsrdma, its manual page and its completion.
# copy-files.sh unit PREFIX: the unit that applies the paths.

# shellcheck source=packaging/common.sh
. "${0%/*}/common.sh"

# copy_tree DESTINATION PATH...: without build products, and whatever the checkout's umask was.
copy_tree() {
	destination=$1
	shift
	mkdir -p "$destination"
	tar -c -f "$archive" --exclude-from="$TOP/.gitignore" --exclude=__pycache__ \
		--mode=u+rw,go=rX "$@"
	tar -x -f "$archive" --no-same-owner -C "$destination"
}

# fill_in TEMPLATE FILE MODE
fill_in() {
	mkdir -p "${2%/*}"
	sed "s|@SOURCE@|$SOURCE|" "$TOP/packaging/$1" >"$2"
	chmod "$3" "$2"
}

copy_module() {
	copy_tree "$1$SOURCE" -C "$TOP" --files-from="$TOP/scripts/build/source-folders" Kbuild \
		scripts/build scripts/swap-module.sh packaging/common.sh \
		packaging/build-for-kernels.sh packaging/after-removal.sh packaging/apply-sysctls.sh
	install -m 644 "$TOP/packaging/dkms.conf" "$1$SOURCE/"
	fill_in modprobe.conf.in "$1$MODPROBE_RULES" 644
	install -D -m 644 "$TOP/packaging/depmod.conf" "$1$DEPMOD_RULES"
}

# A kernel and its headers come in either order.
copy_deb_hooks() {
	for hook in $DEB_HOOKS; do
		fill_in kernel-hook.in "$1$hook" 755
	done
}

copy_command() {
	copy_tree "$1/share/nfsrdma" -C "$TOP/scripts" nfsrdma nfsrdmalib
	mkdir -p "$1/bin"
	ln -sfn ../share/nfsrdma/nfsrdma "$1/bin/nfsrdma"
	install -D -m 644 "$TOP/scripts/nfsrdma.8" "$1/share/man/man8/nfsrdma.8"
	install -D -m 644 "$TOP/scripts/nfsrdma-completion.sh" \
		"$1/share/bash-completion/completions/nfsrdma"
}

archive=$(mktemp)
trap 'rm -f "$archive"' EXIT
case $#:${1:-} in
2:module) copy_module "$2" ;;
2:deb-hooks) copy_deb_hooks "$2" ;;
2:rpm-hook) fill_in kernel-install.in "$2$RPM_HOOK" 755 ;;
2:command) copy_command "$2" ;;
2:unit) install -D -m 644 "$TOP/packaging/$UNIT" "$2/lib/systemd/system/$UNIT" ;;
*) fail "usage: copy-files.sh module|deb-hooks|rpm-hook ROOT | command|unit PREFIX" ;;
esac
