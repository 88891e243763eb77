#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# install.sh install|uninstall: what the packages do, without them.

# shellcheck source=packaging/common.sh
. "${0%/*}/common.sh"

PREFIX=/usr/local
# Names the version that we installed, which may not be the checkout's. The packages know this path.
RECEIPT=$PREFIX/share/nfsrdma/installed-version

check_host() {
	[ "$(id -u)" -eq 0 ] || fail "this needs root: sudo make $1"
	case $(dpkg-query -W -f '${db:Status-Status}' rpcrdma-dkms 2>/dev/null) in
	'' | not-installed) ;;
	config-files) fail "the package rpcrdma-dkms has left its hooks: 'apt purge rpcrdma-dkms' first" ;;
	*) fail "the package rpcrdma-dkms is installed; 'apt purge rpcrdma-dkms' removes it" ;;
	esac
	! rpm --quiet -q rpcrdma-dkms 2>/dev/null ||
		fail "the package rpcrdma-dkms is installed; 'dnf remove rpcrdma-dkms' removes it"
}

check_tools() {
	missing=
	for tool in dkms g++ openssl python3 sysctl; do
		command -v "$tool" >/dev/null || missing="$missing $tool"
	done
	[ -z "$missing" ] || fail "install these first:$missing"
}

check_nothing_in_the_way() {
	[ "$TOP" != "$SOURCE" ] || fail "DKMS needs $SOURCE for itself; move the checkout"
	[ ! -e "$SOURCE" ] || [ "$(cat "$RECEIPT" 2>/dev/null)" = "$VERSION" ] ||
		fail "$SOURCE exists, and 'make install' did not make it; move it away"
}

remove_from_dkms() {
	old=$(cat "$RECEIPT")
	if command -v dkms >/dev/null && [ -n "$(dkms status -m rpcrdma -v "$old")" ]; then
		dkms remove -m rpcrdma -v "$old" --all
	fi
}

remove_files() {
	# shellcheck disable=SC2086 # a list of paths
	rm -rf "/usr/src/rpcrdma-$(cat "$RECEIPT")" $DEB_HOOKS $RPM_HOOK $MODPROBE_RULES $DEPMOD_RULES \
		"$PREFIX/bin/nfsrdma" "$PREFIX/share/man/man8/nfsrdma.8" \
		"$PREFIX/share/bash-completion/completions/nfsrdma" "$PREFIX/share/nfsrdma" \
		"$PREFIX/lib/systemd/system/$UNIT"
}

# Enabling works in an image too, where systemd does not run.
start_unit() {
	command -v systemctl >/dev/null || return 0
	systemctl --quiet enable "$UNIT" || tell "$UNIT is not enabled."
	[ ! -d /run/systemd/system ] || systemctl start "$UNIT" || true
}

stop_unit() {
	command -v systemctl >/dev/null || return 0
	[ ! -d /run/systemd/system ] || systemctl stop "$UNIT" || true
	systemctl --quiet disable "$UNIT" || true
}

install_all() {
	check_tools
	check_nothing_in_the_way
	if [ -e "$RECEIPT" ]; then
		remove_from_dkms
		remove_files
	fi
	# First, so that uninstall can clear up after an interruption.
	mkdir -p "${RECEIPT%/*}"
	echo "$VERSION" >"$RECEIPT"
	"$TOP/packaging/copy-files.sh" command "$PREFIX"
	"$TOP/packaging/copy-files.sh" unit "$PREFIX"
	"$TOP/packaging/copy-files.sh" module ''
	if [ -e /etc/debian_version ]; then
		"$TOP/packaging/copy-files.sh" deb-hooks ''
	else
		"$TOP/packaging/copy-files.sh" rpm-hook ''
	fi
	status=0
	"$SOURCE/packaging/build-for-kernels.sh" || status=$?
	start_unit
	"$PREFIX/bin/nfsrdma" doctor --module || true
	[ "$status" -eq 0 ] || fail "not every kernel got the module, as told above." \
		"Mend that and install again, or run 'make uninstall'"
}

uninstall_all() {
	if [ ! -e "$RECEIPT" ]; then
		tell "'make install' has installed nothing here."
		return
	fi
	stop_unit
	remove_from_dkms
	remove_files
	[ ! -d /run/systemd/system ] || systemctl daemon-reload
	"$TOP/packaging/after-removal.sh"
}

case ${1:-} in
install | uninstall) check_host "$1" ;;
*) fail "usage: install.sh install|uninstall" ;;
esac
"$1_all"
