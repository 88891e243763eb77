#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Prints the path of promtool. Its package is only unpacked: installing it would start a server.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

tool=$CACHE/promtool

unpack() {
	unpack_packages "$tool.package" prometheus
	mv "$tool.package/usr/bin/promtool" "$tool"
	rm -r "$tool.package"
}

lock_entry "$tool"
[[ -e $tool ]] || with_progress "Fetching promtool" "$tool.log" unpack
echo "$tool"
