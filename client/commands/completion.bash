# shellcheck shell=bash
# Completion for ringtap. Commands and flags come from --help, so they are never out of date.

# _ringtap_offer WORDS: offers those of the lines that start with what has been typed. Unlike
# `compgen -W`, it expands nothing.
_ringtap_offer() {
	local word
	while IFS= read -r word; do
		[[ $word && $word == "${cur##*,}"* ]] && COMPREPLY+=("${cur%"${cur##*,}"}$word")
	done <<<"$1"
}

# _ringtap_names status|list: the first column of that table. A Tab must not open a connection.
_ringtap_names() {
	[[ " ${words[*]}" == *' --'@(ssh|adb)* ]] && return
	"${words[0]}" "$1" 2>/dev/null | sed -nE '2,$s/^([[:alnum:]_][[:alnum:]_.-]*) .*/\1/p'
}

# _ringtap_formats COMMAND: those that its help lists for --format.
_ringtap_formats() {
	"${words[0]}" "$1" --help 2>/dev/null | tr -s ' \n' ' ' |
		sed -nE 's/.*--format=FORMAT (([a-z0-9.]+, )*[a-z0-9.]+) or ([a-z]+).*/\1, \3/p' |
		tr -s ', ' '\n'
}

_ringtap() {
	local cur prev words cword split command i
	_init_completion -s -n : || return

	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		--) _command_offset $((i + 1)) && return ;;
		--ssh | --ssh-command | --remote-program) ((i++)) ;;
		-*) ;;
		*) command=${command:-${words[i]}} ;;
		esac
	done

	case $prev in
	--ssh) _known_hosts_real -a -- "$cur" ;;
	-s | --set) _ringtap_offer "$(_ringtap_names list)" ;;
	--mode) _ringtap_offer $'ring\nfill\nstream' ;;
	--clock) _ringtap_offer $'mono\nmono_raw\nboot\ntai\nlocal\nglobal' ;;
	--format) _ringtap_offer "$(_ringtap_formats "$command")" ;;
	--trigger) _ringtap_offer $'hitch\ngpu-fault\nflip:\nslice:\nmarker:' ;;
	--pid) _pids ;;
	-o | --output | --profile | --merge) _filedir ;;
	--symfs | --policy-dir) _filedir -d ;;
	compat) _ringtap_offer $'record_cros_trace\ncapture_trace.sh\nsystrace.py' ;;
	*) false ;;
	esac && return
	[[ ${COMPREPLY[*]} || $split == true ]] && return

	if [[ ! $command && $cur == -* ]]; then
		_ringtap_offer $'--ssh\n--help\n--version'
	elif [[ ! $command ]]; then
		_ringtap_offer "$("${words[0]}" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')"
	elif [[ $cur == -* ]]; then
		_ringtap_offer "$("${words[0]}" "$command" --help 2>/dev/null |
			sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')"
	else
		case $command in
		fetch | stop | release | mark | trigger | status | hitches) _ringtap_offer "$(_ringtap_names status)" ;;
		list) _ringtap_offer "$(_ringtap_names list)" ;;
		*) _filedir ;;
		esac
	fi
}

complete -F _ringtap ringtap
