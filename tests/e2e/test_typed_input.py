"""What people type and paste, and the files and descriptors that they hand to jaild."""
import json
import os
import re
import socket
from pathlib import Path

import pytest

from world import JAILD
from world.check import run_check
from world.internet import WEB
from world.log import events
from world.net import attempt
from world.routes import fetch

CI = Path(__file__).parents[2] / "packaging/ci"
NO_BREAK = "\u00a0"


def typed(jail, line, **popen):
    return jail.spawn([JAILD, *line.split(" ")], **popen).finish(may_fail=True)


@pytest.mark.parametrize("line, status, clue", [
    ("run -direct true", 0, "--deny irect.*--direct"),
    ("run -qdirect true", 0, "-qdirect is taken as --deny irect.*--direct"),
    ("run -qallow true", 0, "--allow llow.*two dashes: --allow"),
    ("run -allow true", 0, "--allow llow.*two dashes: --allow"),
    ("run -deny=a.test true", 125, "two dashes: --deny"),
    ("run -config a.json true", 125, "two dashes: --config"),
    ("run -publish 80 true", 125, "two dashes: --publish"),
    ("run -log a true", 125, "no option -log\n  try: --log"),
    ("run -quiet true", 125, "no option -quiet\n  try: --quiet"),
    ("run -d --direct true", 0, "--direct is taken as the value of --deny"),
    ("run --log -q true", 0, "-q is taken as the value of --log"),
    ("run -a=a.test true", 125, "write -a a.test"),
])
def test_an_option_that_is_read_as_something_else_is_pointed_out(user_jail, folder, line, status, clue):
    done = typed(user_jail, line, cwd=folder)
    assert done.status == status and re.search(clue, done.stderr), done


def test_attached_values_stay_valid_and_silent(user_jail):
    assert typed(user_jail, "check -ddb -aa.test:80 --deny=irect -d direct") == (
        0, "allow a.test:80\ndeny db\ndeny direct\ndeny irect\n", "")
    assert typed(user_jail, "check -direct")[:2] == (0, "deny irect\n")


@pytest.mark.parametrize("line, advice", [
    ("-a a.com b.com -- true", "--allow b.com"), ("-a a.com db -q -- true", "--allow db"),
    ("-d a.com *.b.com true", "--deny '*.b.com'"), ("-a a.com unix:/missing/a -- true", "--allow unix:/missing/a"),
    ("-c /dev/stdin b.json -- true", "--config b.json"),
])
def test_a_second_value_is_told_to_repeat_the_option(user_jail, folder, line, advice):
    (folder / "a.json").write_text("{}")
    with (folder / "a.json").open() as settings:
        done = typed(user_jail, f"run {line}", stdin=settings)
    assert done.status == 127 and f"repeat the option: {advice}\n" in done.stderr, done


def test_a_real_command_gets_no_such_advice(user_jail, folder):
    (folder / "b.com").symlink_to("/bin/echo")
    assert typed(user_jail, "run -a a.com b.com -- x", env={"PATH": str(folder)}) == (0, "-- x\n", "")
    for line in "run -a a.com -- b.com -- x", "run -a a.com mkae all":
        done = typed(user_jail, line)
        assert done.status == 127 and "repeat" not in done.stderr


@pytest.mark.parametrize("line, clue", [
    (f"run -a a.test{NO_BREAK} true", "no-break space.*\n  try: a.test\n"),
    (f"run -a{NO_BREAK}a.test true", "no-break space.*\n  try: a.test\n"),
    (f"run --allow{NO_BREAK}a.test true", "no-break space.*\n.*--allow a.test\n"),
    (f"run -q{NO_BREAK}true", "no-break space.*\n.*-q true\n"),
    (f"run --{NO_BREAK}true", "no-break space"),
    (f"run echo{NO_BREAK}a", "no-break space"),
    (f"run{NO_BREAK}true", "no-break space"),
    (f"run -p 80{NO_BREAK} true", "no-break space"),
    (f"run -c a.json{NO_BREAK} true", "no-break space"),
    (f"probe localhost:80{NO_BREAK}", "no-break space.*\n  try: localhost:80\n"),
    (f"run --upstream-proxy http://me:secret@a.test{NO_BREAK} true", "no-break space"),
    ("run \u2013allow a.test true", "typographic dash"),
    ("run -a \u201ca.test\u201d true", "curly quote.*\n  try: a.test\n"),
    ("run -a git@a.test:team/app.git true", "try: a.test:22\n"),
    ("check git@a.test:app", "try: a.test:22\n"),
    ("check -a a.test b.test", "its own --allow"),
    ("run -a me:secret@db:5432 true", "try: db:5432\n"),
])
def test_pasted_text_gets_advice_that_helps(user_jail, line, clue):
    done = typed(user_jail, line)
    assert done.status in (125, 127) and re.search(clue, done.stderr), done
    assert "xn--" not in done.stderr and "secret" not in done.stderr and done.stderr.isascii()


def test_a_no_break_space_in_a_variable_or_a_path_is_named(user_jail):
    done = run_check(user_jail, env={"JAILD_ALLOW": f"a.test{NO_BREAK}b.test"})
    assert done.status == 125 and "no-break space" in done.stderr
    done = run_check(user_jail, "-d", f"unix:/missing/a{NO_BREAK}")
    assert done[:2] == (0, "deny unix:/missing/a\\xc2\\xa0\n") and "no-break space" in done.stderr


def test_the_advice_for_a_host_named_unix_works_and_is_learned(user_jail, folder, etc, origins, port):
    def inside(port):
        return fetch("socks", "unix", port)

    etc("hosts", f"127.0.0.1 localhost\n{WEB} unix\n")
    [rule] = re.findall(r"--allow (\S+)", user_jail.run(inside, port).stderr)
    assert user_jail.call(inside, port, allow=[rule]) == WEB
    user_jail.call(inside, port, options=["--learn", folder / "learned"])
    assert json.loads((folder / "learned").read_text())["network"]["allowedDomains"] == [rule]


def test_a_dash_logs_to_standard_output(jail, folder, echo):
    script = f"echo first; nc -z 127.0.0.1 {echo.port}; echo last"
    with (folder / "out").open("wb") as out:
        jail.run(script, options=["-q", "--log", "-"], cwd=folder, stdout=out)
    piped = jail.run(script, options=["-q", "--log", "-"], cwd=folder).stdout
    for text in piped, (folder / "out").read_text():
        first, event, last = text.splitlines()
        assert (first, json.loads(event)["port"], last) == ("first", echo.port, "last")
    assert os.listdir(folder) == ["out"]


@pytest.mark.parametrize("words, clue", [
    ([JAILD, "run", "--learn", "-", "true"], "./-"), ([JAILD, "check", "-c", "-"], "/dev/stdin"),
    (["sh", "-c", '"$0" run --log - true >&-', JAILD], "--log"),
    (["bash", "-c", 'exec -a jaild-shell "$0" --summary - -c true', JAILD], "regular file")],
    ids=["learn", "config", "log", "summary"])
def test_a_dash_never_makes_a_file(user_jail, folder, words, clue):
    done = user_jail.spawn(words, cwd=folder).finish(may_fail=True)
    assert done.status == 125 and clue in done.stderr and os.listdir(folder) == []


def test_a_full_disk_leaves_no_half_line_and_the_log_goes_on_when_there_is_room(root_jail, folder, echo):
    def inside(port, ballast):
        for _ in range(100):
            attempt(port)
        os.unlink(ballast)
        attempt(port)

    # The small disk exists only in this mount namespace.
    script = 'mount -t tmpfs -o size=8k disk "$0"; head -c 4096 /dev/zero >"$0/ballast"; "$@"; cat "$0/log" >"$0.log"'
    (folder / "disk").mkdir()
    done = root_jail.run(inside, echo.port, f"{folder}/disk/ballast", options=["-q", "--log", folder / "disk/log"],
                         prefix=["unshare", "--mount", "sh", "-ec", script, folder / "disk"])
    lost = int(re.search(r"(\d+) events were lost", done.stderr)[1])
    assert "No space left" in done.stderr and len(events(folder / "disk.log")) == 101 - lost


def test_a_limit_on_file_size_leaves_no_half_line_either(user_jail, folder, echo):
    user_jail.run(f"for _ in $(seq 20); do nc -z 127.0.0.1 {echo.port}; done", options=["-q", "--log", folder / "log"],
                  prefix=["prlimit", "--fsize=999"])
    assert 0 < len(events(folder / "log")) < 20


def test_a_closed_socket_is_mentioned_only_if_the_command_fails(jail, keep, folder):
    kept, closed = (keep(end).fileno() for end in socket.socketpair())
    file = keep((folder / "file").open("w")).fileno()

    def run(script, *options):
        return jail.run(script, options=["--keep-fd", str(kept), *options], pass_fds=[kept, closed, file])

    done = run("exit 3")
    assert done.status == 3 and re.findall(r"--keep-fd (\d+)", done.stderr) == [str(closed)]
    assert "--keep-fd" in run("kill -ABRT $$").stderr
    assert run("true") == (0, "", "")
    assert run("exit 3", "--keep-fd", str(closed)) == run("exit 3", "-q") == (3, "", "")


def test_the_action_expands_variables_once_at_set_up(root_jail, folder):
    (folder / "policy.json").write_text("\ufeff" + json.dumps({"sandbox": {"network": {
        "allowUnixSockets": ["$AGENT", " UNIX:${RUN}/bus", "$LATER", "$SOON"], "deniedDomains": ["unix:$RUN/key"]}}}))
    env = {"INPUT_BINARY": JAILD, "INPUT_MODE": "enforce", "INPUT_ALLOW": "", "INPUT_DENY": "",
           "INPUT_CONFIG": "policy.json", "GITHUB_ENV": f"{folder}/exports",
           "AGENT": f"{folder}/an agent", "RUN": f"{folder}/run", "SOON": f"{folder}/soon"}
    # The action installs into an overlay that only this mount namespace sees.
    script = f"""mkdir upper work; mount -n -t overlay -o lowerdir=/usr/bin,upperdir=upper,workdir=work bin /usr/bin
        {CI}/set-up >&2
        while read -r line; do export "$line"; done <exports
        mkdir soon
        AGENT=/missing/docker.sock RUN=/missing LATER=/missing/docker.sock /usr/bin/jaild check"""
    done = root_jail.spawn(["unshare", "--mount", "bash", "-ec", script], cwd=folder, env=env).finish()
    assert done[:2] == (0, f"allow unix:{folder}/an agent\nallow unix:{folder}/run/bus\ndeny unix:{folder}/run/key\n")
    assert all(line.startswith("JAILD_") for line in (folder / "exports").read_text().splitlines())
