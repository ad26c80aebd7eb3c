# shellcheck shell=bash
# Completion of jaild for bash. It needs the bash-completion package.

_jaild_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
	__ltrim_colon_completions "$cur"
}

_jaild_names() {
	_jaild_offer "$("${words[0]/#\~\//$HOME/}" list 2>/dev/null | cut -d ' ' -f 1)"
}

_jaild_value() {
	case $1 in
	-a | --allow | -d | --deny | --deny-quietly)
		_jaild_offer 'localhost: unix:/'
		compopt -o nospace
		;;
	-c | --config | --log | --learn | --allow-write | --deny-write | --deny-read | --allow-read) _filedir ;;
	--secret) mapfile -t COMPREPLY < <(compgen -e -- "$cur") ;;
	--on-deny) _jaild_offer 'report fail kill ask' ;;
	--report-to) _jaild_offer 'jaild caller' ;;
	--if-jailed) _jaild_offer 'fail run' ;;
	--user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	esac
}

# Completes the jailed command, which starts at words[$1].
_jaild_command() {
	# COMP_WORDS is also split at each : and =, so the command's place there is found by length.
	local before offset=0 IFS=
	before="${words[*]:0:$1}"
	while [[ $before ]] && ((offset < COMP_CWORD)); do
		before=${before:${#COMP_WORDS[offset++]}}
	done
	IFS=$' \t\n'
	_command_offset "$offset"
}

# Completes the operand that has $1 others before it, where that is not a jailed command.
_jaild_operand() {
	case ${words[1]}:$1 in
	exec:0 | stop:0 | status:0 | allow:0 | deny:0 | forget:0 | publish:0 | watch:0) _jaild_names ;;
	check:* | allow:* | deny:* | forget:* | saved:*)
		_jaild_offer 'localhost: unix:/ read: write:'
		compopt -o nospace
		;;
	agent:0) _jaild_offer 'claude codex gemini opencode' ;;
	probe:0) _jaild_value --allow ;;
	esac
}

_jaild() {
	# shellcheck disable=SC2034 # _init_completion sets all of them.
	local cur prev words cword split
	_init_completion -s -n : || return
	if ((cword == 1)); then
		_jaild_offer 'run agent trust saved probe check doctor start exec stop list status allow deny forget publish
			watch --help --version'
		return
	fi

	local policy='-a --allow -d --deny --deny-quietly -c --config --allow-write --deny-write --deny-read --allow-read'
	policy+=' --allow-request --deny-request --secret'
	local jail="$policy -p --publish --on-deny --report-to --log --learn --upstream-proxy --user"
	local policy_switches='--confine-files --no-confine-files --private-caches --no-private-caches'
	local jail_switches="$policy_switches -q --quiet --check-tls-name --no-check-tls-name --hide-host-ports"
	jail_switches+=' --proxy-env --no-proxy-env --direct --no-polling'
	local valued='' switches='' command_at=-1 # how many operands come before the jailed command
	case ${words[1]} in
	run) valued="$jail --name --keep-fd --if-jailed" switches=$jail_switches command_at=0 ;;
	agent) valued="$jail --name" switches=$jail_switches command_at=0 ;;
	start) valued=$jail switches=$jail_switches ;;
	exec) valued=--keep-fd command_at=1 ;;
	check) valued=$policy switches=$policy_switches ;;
	trust) switches='--yes --forget' ;;
	probe) valued=--wait ;;
	list | status | watch) switches=--json ;;
	saved) switches=--forget ;;
	allow | deny | forget | publish) switches=--save ;;
	doctor | stop) ;;
	*) return ;;
	esac

	local at operands=0 takes_options=true
	for ((at = 2; at < cword; at++)); do
		if $takes_options && [[ ${words[at]} == -- ]]; then
			takes_options=false
		elif $takes_options && [[ ${words[at]} == -* ]]; then
			[[ " $valued " == *" ${words[at]} "* ]] && ((at++))
		elif ((operands++ == command_at)); then
			_jaild_command "$at"
			return
		fi
	done

	if ((at > cword)) || [[ $split == true ]]; then
		_jaild_value "$prev"
	elif $takes_options && [[ $cur == -* ]]; then
		_jaild_offer "$valued $switches -h --help"
	elif ((operands == command_at)) && [[ ${words[1]} != agent ]]; then
		_jaild_command "$cword"
	else
		_jaild_operand "$operands"
	fi
}

complete -F _jaild jaild
