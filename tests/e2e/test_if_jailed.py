"""--if-jailed and JAILD_IF_JAILED: what `jaild run` does inside a jail."""
import json
import os
import re
import signal

import pytest

from world import JAILD
from world.jail import command_line
from world.named import Named
from world.net import attempt

RUN = ["--if-jailed", "run"]
WARNING = "jaild: this is already a jail: "
FAILED = 125


def try_each(*ports):
    return [attempt(port) for port in ports]


def nested(jail, command, *args, inner=(), between=(), **outer):
    """A jaild in a jail. `between` is a program that runs the inner one."""
    return jail.start([*between, *command_line(command, *args, options=inner)], **outer).finish(may_fail=True)


@pytest.mark.parametrize("between, inner", [
    ([], RUN), (["env", "JAILD_IF_JAILED=run"], []), (["env", "JAILD_IF_JAILED=fail"], RUN),
    (["env", "-u", "JAILD"], RUN)], ids=["option", "variable", "option over variable", "JAILD unset"])
def test_inside_the_command_runs_under_the_outer_rules_with_a_warning(user_jail, serve, between, inner):
    outer_only, inner_only = serve(), serve()
    done = nested(user_jail, try_each, outer_only.port, inner_only.port, between=between,
                  inner=[*inner, "--allow", inner_only.rule], allow=[outer_only.rule], options=["-q"])
    assert done[:2] == (0, "['ok', 'EACCES']\n") and inner_only.connections() == 0
    assert done.stderr.startswith(WARNING) and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("between, inner", [
    ([], []), ([], ["--if-jailed", "fail"]), (["env", "JAILD_IF_JAILED="], []), (["env", "-u", "JAILD"], []),
    (["env", "JAILD_IF_JAILED=run"], ["--if-jailed", "fail"])])
def test_inside_the_default_is_125_and_names_the_option(user_jail, between, inner):
    done = nested(user_jail, "echo ran", between=between, inner=inner)
    assert done[:2] == (FAILED, "") and "already a jail" in done.stderr and "--if-jailed run" in done.stderr


@pytest.mark.parametrize("env, options", [
    ({}, RUN), ({"JAILD": "1"}, RUN), ({"JAILD": "1", "JAILD_IF_JAILED": "run"}, [])])
def test_outside_a_jail_is_made_whatever_the_variables_claim(jail, serve, env, options):
    up, denied = serve(), serve()
    done = jail.run(try_each, up.port, denied.port, allow=[up.rule], options=[*options, "-q"], env=env)
    assert done == (0, "['ok', 'EACCES']\n", "") and denied.connections() == 0


@pytest.mark.parametrize("between, inner, cause", [
    ([], ["--deny", "a.test"], "a deny rule"), ([], ["--deny-quietly", "a.test"], "a deny rule"),
    (["env", "JAILD_DENY=a.test"], [], "a deny rule"), ([], ["-c", "denies.json"], "a deny rule"),
    (["env", "JAILD_CONFIG=denies.json"], [], "a deny rule"),
    ([], ["--confine-files"], "file rules"), ([], ["--allow-write", "."], "file rules"),
    ([], ["--deny-write", "a"], "file rules"), ([], ["--deny-read", "a"], "file rules"),
    ([], ["--allow-read", "a"], "file rules"), ([], ["--user", "tester"], "--user"),
    ([], ["--private-caches"], "file rules"), ([], ["--deny-request", "PUT a.test"], "a deny rule"),
    ([], ["--allow-request", "GET a.test"], "a request rule"),
    (["env", "TOKEN=a-made-up-one"], ["--secret", "TOKEN@a.test"], "a secret"),
    ([], ["--on-deny", "fail"], "--on-deny"), ([], ["--on-deny", "kill"], "--on-deny"),
    ([], ["--check-tls-name"], "--check-tls-name"), ([], ["--hide-host-ports"], "--hide-host-ports"),
    ([], ["--upstream-proxy", "http://a.test:1"], "--upstream-proxy"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_a_restriction_that_the_outer_jail_may_lack_is_still_125(root_jail, folder, between, inner, cause):
    (folder / "denies.json").write_text('{"permissions": {"deny": ["WebFetch(domain:a.test)"]}}')
    done = nested(root_jail, "echo ran", between=between, inner=[*RUN, *inner], cwd=folder)
    assert done[:2] == (FAILED, "") and f"cannot enforce {cause}" in done.stderr
    assert os.listdir(folder) == ["denies.json"]


@pytest.mark.parametrize("key, restricts, does_not", [
    ("requireHostMatch", True, False), ("allowManagedDomainsOnly", True, False),
    ("parentProxy", {"https": "http://a.test:1"}, None)])
def test_a_restriction_in_a_settings_file_is_125_too(user_jail, folder, key, restricts, does_not):
    def run(value):
        (folder / "settings").write_text(json.dumps({"network": {key: value} if value is not None else {}}))
        return nested(user_jail, "echo ran", inner=[*RUN, "-c", folder / "settings"])

    refused = run(restricts)
    assert refused[:2] == (FAILED, "") and re.search(f"cannot enforce .*{key}", refused.stderr)
    assert run(does_not)[:2] == (0, "ran\n")


@pytest.mark.parametrize("outer, outcome", [
    (["--check-tls-name"], (0, "ran\n")), (["--no-check-tls-name"], (FAILED, "")),
    (["--check-tls-name", "--learn", "/dev/null"], (FAILED, ""))])
def test_a_strict_name_check_is_no_obstacle_where_the_outer_jail_enforces_one(user_jail, outer, outcome):
    assert nested(user_jail, "echo ran", inner=[*RUN, "--check-tls-name"], options=outer)[:2] == outcome


def test_every_option_of_run_is_known_to_restrict_or_not(user_jail):
    """A new option that restricts needs a row in jaild/cli/run.c, and one in the test of restrictions above."""
    restrict = """deny deny-quietly config confine-files allow-write deny-write deny-read allow-read user on-deny
                  check-tls-name hide-host-ports upstream-proxy private-caches allow-request deny-request secret"""
    may_lapse = """allow publish report-to log learn quiet proxy-env no-proxy-env no-check-tls-name no-confine-files
                   no-private-caches direct no-polling name keep-fd if-jailed help"""
    usage = user_jail.spawn([JAILD, "run", "--help"]).finish().stdout
    options = set(re.findall(r"(?m)^  (?:-., |    )--([a-z-]+)", usage))
    assert "deny" in options and options - {*restrict.split(), *may_lapse.split()} == set()


def test_the_other_options_have_no_effect(user_jail, folder, port):
    inner = [*RUN, "--log", "log", "--learn", "learned", "--publish", port, "--name", "inner", "--on-deny", "ask", "-q"]
    done = nested(user_jail, "echo ran", inner=inner, cwd=folder)
    assert done[:2] == (0, "ran\n") and done.stderr.startswith(WARNING) and os.listdir(folder) == []


@pytest.mark.parametrize("command, status", [
    ("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM), (["no-such-command"], 127), (["/etc/passwd"], 126)])
def test_the_status_is_the_commands(user_jail, command, status):
    assert nested(user_jail, command, inner=RUN).status == status


def test_the_command_gets_the_streams_as_they_were(user_jail):
    done = nested(user_jail, "test ! -e /proc/$$/fd/0 && echo closed >&3", inner=RUN,
                  between=["sh", "-c", 'exec "$@" <&- 3>&1', "sh"])
    assert done[:2] == (0, "closed\n")


def test_a_bad_variable_is_named(user_jail):
    done = user_jail.start("echo ran", env={"JAILD_IF_JAILED": "1"}).finish(may_fail=True)
    assert done == (FAILED, "", "jaild: JAILD_IF_JAILED: '1' is not a mode\n  try: run or fail\n")


def test_one_makefile_works_outside_and_for_a_jailed_agent(user_jail, keep, folder, serve):
    up, denied = serve(), serve()
    (folder / "Makefile").write_text(f"test:\n\t@{JAILD} run --allow {up.rule} -- sh -c "
                                     f"'echo hello | nc -N localhost {up.port} && ! nc -z localhost {denied.port}'\n")
    jail = keep(Named(user_jail, allow=[up.rule]))
    agreed = {"cwd": folder, "env": {"JAILD_IF_JAILED": "run"}}
    outside, inside = user_jail.spawn(["make"], **agreed).finish(), jail.run(["make"], **agreed)
    assert outside[:2] == inside[:2] == (0, "hello\n")
    assert (WARNING in outside.stderr, WARNING in inside.stderr) == (False, True)
    assert f"jaild allow {jail.name} {denied.rule}" in inside.stderr
    assert "Error 125" in jail.run(["make"], cwd=folder).stderr
    assert (up.connections(), denied.connections()) == (2, 0)
