#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Builds the adapter's engine, once, and prints its path.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../../scripts/lib.sh"

cd "$TOP/selftests/guest/adapter/engine"
dir=$CACHE/engine-$(cat ../build-engine.sh ../abi.h compile_flags.txt ./*.[ch]pp | fingerprint)

build() {
	mkdir -p "$dir"
	g++ @compile_flags.txt -O2 -D_GLIBCXX_ASSERTIONS ./*.cpp -o "$dir/engine.part"
	mv "$dir/engine.part" "$dir/engine"
}

lock_entry "$dir"
[[ -e $dir/engine ]] || with_progress "Building the adapter's engine" "$dir.log" build
echo "$dir/engine"
