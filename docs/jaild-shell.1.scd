jaild-shell(1)

# NAME

jaild-shell - run one step of a CI job in a network jail

# SYNOPSIS

*jaild-shell* [_option_...] [_script_ [_argument_...]]

*jaild-shell* [_option_...] *-c* _command_

# DESCRIPTION

Runs _script_, _command_ or standard input under *jaild run*, with *bash -eo
pipefail*, or *sh -e* where there is no bash. It then writes a table of
destinations and verdicts, and an annotation for each denied destination. If no
jail can start, the step does not run.

It uses the *jaild* in its own folder, never one from PATH. In GitHub Actions:

```
shell: /usr/bin/jaild-shell {0}
```

# OPTIONS

*--mode* enforce|audit
	*enforce*, the default, denies what no rule allows and fails the step for
	it. *audit* lets that through and reports it as "would be denied"; deny
	rules still hold.

*--summary* _file_
	Put the table at the top of this regular file. With no file, a table that
	has rows goes to stderr.

*--allow*, *--deny*, *--config*, *--publish*, *--on-deny*, *--upstream-proxy*, *--user*, *--hide-host-ports*, *--no-proxy-env*
	As in *jaild*(1). *--on-deny report* enforces, and leaves the status alone.

# ENVIRONMENT

*JAILD_ALLOW*, *JAILD_DENY*, *JAILD_CONFIG*
	The policy; see *jaild*(1).

*JAILD_MODE*, *GITHUB_STEP_SUMMARY*
	The defaults of *--mode* and *--summary*.

*GITHUB_ACTIONS*
	If true, annotations are workflow commands on stdout. Otherwise they are
	plain lines on stderr.

*GITHUB_ENV*
	If the step sets JAILD\_\*, LD\_\*, GCONV_PATH, LOCALDOMAIN, RES_OPTIONS,
	HOME or \*\_proxy in this file,
	the file is emptied and the step fails.

# EXIT STATUS

The step's own, or 128 plus its signal, except:

*123*
	Something was denied while enforcing.

*125*
	The step could not be jailed or reported, or set a guarded variable.

# NOTES

Files are not confined. A step can change what a later, unjailed step runs.

# SEE ALSO

*jaild*(1), *jaild-policy*(5)
