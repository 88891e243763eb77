# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Completion of nfsrdma for bash.

_nfsrdma() {
	local current=$2 previous=$3 word command='' action='' choices common='--json --help'
	local commands='status events top doctor metrics settings close paths help'
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -z $command || -n $action || $word == -* ]] || action=$word
		[[ -n $command || $word == -* ]] || command=$word
	done
	COMPREPLY=()
	case $previous in
	-d | --interval | -n | --count | -p | --port | --peers | --id | --rate) return ;;
	-s | --sort)
		choices='load rpcs bytes sent received waiting oldest connections latency transport nfsd'
		mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
		return
		;;
	-f | --file)
		if [[ $command == paths ]]; then
			compopt -o default 2>/dev/null
			return
		fi
		;;
	esac
	case $command:$action in
	:) choices="$commands --version" ;;
	help:*) choices=$commands common=--help ;;
	events:*) choices='--follow' ;;
	top:*) choices="--connections --sort --numeric --interval --count $(compgen -A hostname -- "$current")" ;;
	metrics:*) choices='--peers --connections' ;;
	close:*) choices="--id --old-settings --rate --dry-run $(compgen -A hostname -- "$current")" ;;
	paths:) choices='show apply check' ;;
	paths:apply) choices='--file' ;;
	paths:check) choices='--file --port' ;;
	doctor:*) choices="--port --module $(compgen -A hostname -- "$current")" ;;
	*) choices='' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices $common" -- "$current")
	[[ $command == doctor ]] || return 0
	# Not through compgen, which would expand what is in a name.
	while IFS= read -r word; do
		[[ $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done < <(findmnt -ln -t nfs,nfs4 -o TARGET 2>/dev/null)
}

complete -F _nfsrdma nfsrdma
