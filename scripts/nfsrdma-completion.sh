# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Completion of nfsrdma for bash.

_nfsrdma() {
	local current=$2 previous=$3 word command='' action='' choices
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $command || -n $action || $word == -* ]] || action=$word
		[[ -n $command || $word == -* ]] || command=$word
	done
	COMPREPLY=()
	case $previous in
	-d | --interval | -n | --count | -p | --port) return ;;
	-f | --file)
		if [[ $command == paths ]]; then
			compopt -o default 2>/dev/null
			return
		fi
		;;
	esac
	case $command:$action in
	:) choices='status events top doctor metrics paths --version' ;;
	events:*) choices='--follow' ;;
	top:*) choices='--interval --count' ;;
	paths:) choices='show apply check' ;;
	paths:apply) choices='--file' ;;
	paths:check) choices='--file --port' ;;
	doctor:*) choices="--port --module $(compgen -A hostname -- "$current")" ;;
	*) choices='' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices --json --help" -- "$current")
}

complete -F _nfsrdma nfsrdma
