# shellcheck shell=bash
# Completion of jaild for bash. It needs the bash-completion package.

_jaild_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
	__ltrim_colon_completions "$cur"
}

_jaild_value() {
	case $1 in
	-a | --allow | -d | --deny)
		_jaild_offer 'localhost: unix:/'
		compopt -o nospace
		;;
	-c | --config | --log | --learn) _filedir ;;
	--on-deny) _jaild_offer 'report fail kill' ;;
	--user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	esac
}

_jaild() {
	# shellcheck disable=SC2034 # _init_completion sets all of them.
	local cur prev words cword split
	_init_completion -s -n : || return
	if ((cword == 1)); then
		_jaild_offer 'run probe check doctor --help --version'
		return
	fi

	local valued='' switches=--help policy='-a --allow -d --deny -c --config'
	case ${words[1]} in
	run)
		valued="$policy -p --publish --on-deny --log --learn --upstream-proxy --keep-fd --user"
		switches+=' -q --quiet --hide-host-ports --no-proxy-env --direct'
		;;
	check) valued=$policy ;;
	probe) valued=--wait ;;
	doctor) ;;
	*) return ;;
	esac

	local first=2 # the first word that is neither an option nor its value
	while ((first < cword)) && [[ ${words[first]} == -* && ${words[first]} != -- ]]; do
		[[ " $valued " == *" ${words[first]} "* ]] && ((first++))
		((first++))
	done

	if ((first > cword)) || [[ $first == "$cword" && $split == true ]]; then
		_jaild_value "$prev"
	elif [[ $cur == -* && ($first == "$cword" || ${words[1]} != run) ]]; then
		_jaild_offer "$valued $switches"
	elif [[ ${words[1]} == run ]]; then
		((first < cword)) && [[ ${words[first]} == -- ]] && ((first++))
		# COMP_WORDS is also split at each : and =, so the command's place there is found by length.
		local before offset=0 IFS=
		before="${words[*]:0:first}"
		while [[ $before ]] && ((offset < COMP_CWORD)); do
			before=${before:${#COMP_WORDS[offset++]}}
		done
		IFS=$' \t\n'
		_command_offset "$offset"
	elif [[ ${words[1]} != doctor ]]; then
		_jaild_value --allow
	fi
}

complete -F _jaild jaild
