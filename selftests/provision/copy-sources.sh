#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Brings DESTINATION up to date with the module's sources, and leaves its build products alone.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

destination=$(realpath -m "${1:?usage: copy-sources.sh DESTINATION}")
cd "$TOP"
# A changed file gets the time of the copy, so one edited during a build is still rebuilt.
rsync --relative --recursive --links --perms --checksum --delete --delete-missing-args \
	--exclude-from=.gitignore \
	Makefile Kbuild "${SOURCE_FOLDERS[@]}" kunit scripts selftests/guest/knobs selftests/perf/meter \
	"$destination/"
