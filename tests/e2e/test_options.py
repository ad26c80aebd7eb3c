"""The command line."""
import re

import pytest

from world import JAILD


@pytest.mark.parametrize("words, clues", [
    (["--alow", "localhost"], ["--alow", "--allow|--help"]),
    (["--allow", "5432"], ["localhost:5432"]),
    (["--allow", "http://localhost:8080/"], [r"(?<!/)localhost:8080"]),
    (["--allow", "localhost:0"], ["localhost:0", "65535"]),
    (["--allow", "localhost:65536"], ["65536", "65535"]),
    (["--allow", "localhost:90-80"], ["90-80"]),
    (["--deny", "localhost:http"], ["localhost:http"]),
    (["--allow", "localhost:"], ["localhost:"]),
    (["--allow", ""], ["rule"]),
], ids=lambda words: " ".join(words))
def test_a_bad_option_is_explained_and_the_command_never_runs(user_jail, words, clues):
    done = user_jail.start(["echo", "ran"], options=words).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "")
    assert done.stderr.startswith("jaild: ") and all(re.search(clue, done.stderr) for clue in clues), done.stderr


@pytest.mark.parametrize("words, clue", [([], "run|--help"), (["walk"], "walk"), (["run"], "command"),
                                         (["run", "--allow"], "--allow")])
def test_an_incomplete_command_line_is_explained(user_jail, words, clue):
    done = user_jail.spawn([JAILD, *words]).finish(may_fail=True)
    assert done.status == 125 and re.search(clue, done.stderr, re.IGNORECASE)


@pytest.mark.parametrize("flag, pattern", [("--help", "--allow"), ("--version", r"jaild \d+\.\d+")])
def test_help_and_version_go_to_stdout(user_jail, flag, pattern):
    done = user_jail.spawn([JAILD, flag]).finish()
    assert (done.status, done.stderr) == (0, "") and re.search(pattern, done.stdout)


def test_options_end_at_the_command(user_jail):
    done = user_jail.spawn([JAILD, "run", "-a", "localhost", "printf", "%s,", "--allow", "", "--"]).finish()
    assert done == (0, "--allow,,--,", "")


@pytest.mark.parametrize("host", ["localhost", "LocalHost.", " localhost", "127.0.0.1", "[::1]"])
def test_each_spelling_of_localhost_allows_and_denies(user_jail, echo, host):
    command, rule = ["nc", "-z", "127.0.0.1", echo.port], f"{host}:{echo.port}"
    assert user_jail.run(command, options=["-a", rule]).status == 0
    assert user_jail.run(command, options=["-d", rule, "--allow=::1"]).status == 1
    assert echo.connections() == 1


def test_a_limit_on_file_size_does_not_stop_a_jail(user_jail):
    assert user_jail.run(["echo", "ran"], prefix=["prlimit", "--fsize=0"]) == (0, "ran\n", "")
