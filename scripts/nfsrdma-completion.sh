# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Completion of nfsrdma for bash.

_nfsrdma() {
	local current=$2 previous=$3 word command='' choices
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -n $command || $word == -* ]] || command=$word
	done
	COMPREPLY=()
	case $previous in
	-d | --interval | -n | --count | -p | --port) return ;;
	esac
	case $command in
	'') choices='status events top doctor metrics --version' ;;
	events) choices='--follow' ;;
	top) choices='--interval --count' ;;
	doctor) choices="--port --module $(compgen -A hostname -- "$current")" ;;
	*) choices='' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices --json --help" -- "$current")
}

complete -F _nfsrdma nfsrdma
