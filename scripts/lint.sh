#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# lint.sh CHECK [PATH...]: runs one linter on every file that it applies to, or on those under the
# paths (from the top of the checkout), and prints its findings.
# lint.sh format [PATH...]: lays out the C++.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

cd "$TOP"
series=6.12
jobs=${JOBS:-$(nproc)}
paths=("${@:2}")

# sources NAME-PATTERN [INTERPRETER-PATTERN]: files by their name, or by their #! line.
sources() {
	local file first
	git ls-files --cached --others --exclude-standard -- "${paths[@]}" | sort -u | while read -r file; do
		[[ -f $file ]] || continue
		read -r first <"$file" || true
		if [[ $file =~ $1 || (-n ${2:-} && $first =~ ^#!.*$2) ]]; then
			echo "$file"
		fi
	done
}

cxx() { sources '\.[ch]pp$'; }
python() { sources '\.py$' python3; }

spdx() {
	local file status=0
	for file in $(sources '\.([ch]|[ch]pp|sh|py|lds|config)$|(Kbuild|Makefile)[^/]*$' .); do
		if ! head -n 3 "$file" | grep -q 'SPDX-License-Identifier: GPL-2.0-only'; then
			echo "$file: no SPDX tag"
			status=1
		fi
	done
	return $status
}

tidy_module() {
	local build
	scratch=$(mktemp -d)
	trap 'rm -r "$scratch"' EXIT
	build=$(selftests/rig/build-module.sh "$(selftests/rig/stock-kernel.sh "$series")" "$scratch")
	cp -r "$build/generated" "$scratch/"
	xargs -P "$jobs" -I FILE clang-tidy-19 --quiet FILE -- \
		-std=gnu++20 -ffreestanding -fno-exceptions -fno-rtti -funsigned-char \
		-fno-caret-diagnostics -Iinclude -isystem "$scratch/generated" <<<"$1"
}

# Hosted code has its flags in its directory's compile_flags.txt, where clang-tidy finds them.
clang_tidy() {
	local file hosted='' module='' status=0
	for file in $(sources '\.cpp$'); do
		if [[ -f $(dirname "$file")/compile_flags.txt ]]; then
			hosted+=$file$'\n'
		else
			module+=$file$'\n'
		fi
	done
	xargs -r -P "$jobs" -n 1 clang-tidy-19 --quiet --extra-arg=-fno-caret-diagnostics \
		<<<"$hosted" || status=1
	[[ -z $module ]] || tidy_module "$module"
	return $status
}

checkpatch() {
	local kernel
	kernel=$(selftests/rig/debug-kernel.sh "$series")
	# Its check of licence names would need the kernel's git repository; spdx() does that job.
	sources '\.[ch]$' | GIT_DIR=none xargs -r -P "$jobs" -n 8 "$kernel/build/scripts/checkpatch.pl" \
		--root="$kernel/build" --quiet --terse --show-types --no-summary --file
}

git rev-parse --git-dir >/dev/null || die "lint needs a git checkout, to tell sources from products"
case ${1:-} in
format) cxx | xargs -r clang-format-19 -i ;;
spdx) spdx ;;
clang-format) cxx | xargs -r clang-format-19 --dry-run --Werror 2>&1 ;;
clang-tidy) clang_tidy ;;
checkpatch) checkpatch ;;
shellcheck) sources '\.sh$' 'sh$' | xargs -r shellcheck --external-sources ;;
flake8) python | xargs -r /usr/bin/python3 -m flake8 ;;
mypy) python | xargs -r /usr/bin/python3 -m mypy --cache-dir="$CACHE/mypy" ;;
*) die "usage: lint.sh format|spdx|clang-format|clang-tidy|checkpatch|shellcheck|flake8|mypy [PATH...]" ;;
esac
