jaild-shell(1)

# NAME

jaild-shell - run the steps of a CI job in a jail

# SYNOPSIS

*jaild-shell* [_option_...] [_script_ [_argument_...]]

*jaild-shell* [_option_...] *-c* _command_

*jaild-shell --start-job* [_option_...]

*jaild-shell --end-job* [*--summary* _file_]

*jaild-shell --pin-settings* _file_ _copy_

# DESCRIPTION

Runs _script_, _command_ or standard input under *jaild run*, with *bash -eo
pipefail*, or *sh -e* where there is no bash. It then writes a table of
destinations and verdicts, and an annotation for each denied destination but those
of quietlyDeniedDomains. If no jail can start, the step does not run.

The table lists neither name lookups nor UDP that no rule names, and says so.

*jaild-shell* is a link to *jaild*. It uses the *jaild* in the folder of its own
program, never one from PATH. In GitHub Actions:

```
shell: /usr/bin/jaild-shell {0}
```

# OPTIONS

*--mode* enforce|audit
	*enforce*, the default, denies what no rule allows, and fails the step if
	anything was denied. *audit* lets such connections and writes through and
	reports them as "would be denied". Deny rules and protected names hold in both
	modes.

*--summary* _file_
	Put the table at the top of this regular file. If no file is named, the table
	goes to stderr, unless it is empty. _file_ cannot be -. A step with an empty
	table writes nothing to *GITHUB_STEP_SUMMARY*, unless its status is 125.

*--job* _name_, *--start-job*, *--end-job*, *--ends-with* _pid_, *--own-jail*
	See *ONE JAIL FOR A JOB*.

*--pin-settings* _file_ _copy_
	For the GitHub action. Write a copy of a settings file in which $NAME is
	${JAILD_PINNED_NAME}, and print those variables with their present values.
	Paths in *permissions* keep their meaning wherever the copy lies.

*--allow*, *--deny*, *--config*, *--publish*, *--on-deny*, *--upstream-proxy*, *--user*, *--hide-host-ports*, *--proxy-env*, *--no-proxy-env*, *--no-polling*, *--check-tls-name*, *--no-check-tls-name*
	As in *jaild*(1). With *--on-deny report*, a denial does not fail the step.

*--confine-files*, *--no-confine-files*, *--allow-write*, *--deny-write*, *--deny-read*, *--allow-read*
	As in *jaild-files*(7); see *FILE RULES*.

# ONE JAIL FOR A JOB

```
export JAILD_JOB=build
jaild-shell --start-job --allow localhost:5432 --ends-with $$
jaild-shell -c './server >server.log 2>&1 &'
jaild-shell -c 'make test'
jaild-shell --end-job --summary network.md
```

*--start-job* starts a jail, as *jaild start* does, with the name that *--job* or
*JAILD_JOB* gives. It takes the mode and the options for a jail, but not
*--on-deny kill*. With *--ends-with*, the jail ends with the process _pid_ at the
latest. File rules do not make the runner's files writable.

A step that has the job's name runs in that jail, and what it leaves running
stays. It gets the annotations and the status for its own processes, and writes
no table. It does not run if the jail is gone, if it has options for a jail or
*--summary*, or if its mode, *JAILD_ALLOW*, *JAILD_CONFIG* or *JAILD_PUBLISH*
differ from the job's. Two steps that run at once may get each other's
annotations. jaild cannot tell who sent a datagram, so denied UDP counts for the
steps that are running, even if an earlier one left the sender behind.

With *--own-jail* the step runs in a jail of its own, under its own mode, options
and variables, and its rows are added to the job's table. Under *sudo*(8) it finds
the job of the user who called sudo. Outside a job the option has no effect.

*--end-job* stops the jail and writes the job's table. It gets the annotations
and the status for what processes tried after their step had ended.

The log is in the memory of the jail's launcher, and a repeated attempt takes
none. For each verdict it holds 8 MiB of distinct rows of connections, and as
much of writes. If an attempt could not be recorded, the table says so.

# FILE RULES

A step has file rules if it is given *--confine-files* or a path, or if a
settings file confines files and *--no-confine-files* is not given. It can then
still read _script_ and the file that *GITHUB_ARTIFACTS_LIST* names. It can write
to the files that *GITHUB_ENV*, *GITHUB_OUTPUT*, *GITHUB_PATH*, *GITHUB_STATE*,
*GITHUB_ARTIFACTS* and *GITHUB_STEP_SUMMARY* name, if they are regular files. It
cannot remove or replace them, and *--deny-write* beats this. The rest of
*RUNNER_TEMP* is read-only.

In the table and the annotations a write is the destination *write:*_path_. It
is listed if it was denied, or would be. An audit counts what is written in a
new folder for that folder. Denied reads are not listed.

# ENVIRONMENT

*JAILD_ALLOW*, *JAILD_DENY*, *JAILD_CONFIG*, *JAILD_PUBLISH*
	The policy; see *jaild*(1).

*JAILD_MODE*, *JAILD_JOB*, *GITHUB_STEP_SUMMARY*
	The defaults of *--mode*, *--job* and *--summary*.

*GITHUB_ACTIONS*
	If true, annotations are workflow commands on stdout. Otherwise they are
	plain lines on stderr.

*GITHUB_ENV*
	The file in which a step sets variables for later steps. Some variables could
	change a later step's policy, or load code outside its jail: JAILD\_\*,
	LD\_\*, GCONV_PATH, LOCALDOMAIN, RES_OPTIONS, HOME, \*\_proxy, the runner's own
	switches ACTIONS_ALLOW\_\* and ACTIONS_RUNNER\_\* and, for a step
	with file rules, those under *FILE RULES*. If the step sets one of them
	there, the file is emptied and the step fails.

	The lines of a multi-line value (_name_<<_delimiter_) are not variables. They
	and all later lines count as such only if a runner might end the value
	elsewhere: if the delimiter is missing, or has a blank or a byte outside
	printable ASCII, or a line differs from it only in white space.

# EXIT STATUS

*jaild-shell* exits with the step's status, or with 128 plus the number of the
signal that killed the step, except:

*123*
	Something was denied while enforcing.

*125*
	No jail could start, the job's jail is gone, the table could not be
	written, or a step that otherwise succeeded set one of the variables listed
	under *GITHUB_ENV*.

# NOTES

A step can change what a later, unjailed step runs. With file rules it still
can, through the working folder, *GITHUB_ENV* and *GITHUB_PATH*.

The runner hashes the files that a step lists in *GITHUB_ARTIFACTS*, and does so
outside the jail. So a later step can learn the SHA-256 of a hidden file.

If the workflow or the runner sets ACTIONS_ALLOW_UNSECURE_COMMANDS, a step can set
any variable for later steps by printing a line, and *jaild-shell* does not see it.

# SEE ALSO

*jaild*(1), *jaild-policy*(5), *jaild-files*(7), *jaild-jails*(7)
