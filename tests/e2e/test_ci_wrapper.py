"""jaild-shell, called as a runner calls it: a script in a file, and the runner's own files named in the environment."""
import os
import re
import shlex
import shutil
import signal
import socket
from pathlib import Path

import pytest
import yaml
from test_doctor import limited

from world import JAILD, UID, services
from world.jail import Watch, descendants
from world.remote import python

CI = Path(__file__).parents[2] / "packaging/ci"
ACTION, WORKFLOW, GITLAB = (yaml.safe_load((CI / name).read_text())
                            for name in ("action.yml", "github-example.yml", "gitlab-example.yml"))
PROBE = "nc -z 127.0.0.1 {0.port}"


class Runner:
    """Plays GitHub's runner for one step."""

    def __init__(self, jails, folder, tools):
        self.jails, self.folder, self.shell = jails, folder, str(tools / "jaild-shell")
        self.summary, self.exports = folder / "summary", folder / "exports"
        for path in self.summary, self.exports:
            path.touch()
            os.chown(path, UID, UID)
        self.env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(self.summary), "GITHUB_ENV": str(self.exports)}

    def start(self, script, *options, prefix=(), **env):
        (self.folder / "step").write_text(script + "\n")
        return self.jails.spawn([*prefix, self.shell, *options, self.folder / "step"], cwd=self.folder,
                                env={**self.env, **env})

    def run(self, *step, **settings):
        return self.start(*step, **settings).finish(may_fail=True)

    def rows(self):
        lines = [line for line in self.summary.read_text().splitlines() if line.startswith("|")]
        return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines[2:]]


def annotations(done):
    return [line for line in done.stdout.splitlines() if line.lstrip().startswith("::")]


@pytest.fixture(scope="module")
def tools():
    """A folder with both programs, as bin/ has once they are installed."""
    folder = services.new_folder()
    shutil.copy(CI / "jaild-shell", folder)
    (folder / "jaild").symlink_to(JAILD)
    return folder


@pytest.fixture
def runner(user_jail, folder, tools):
    return Runner(user_jail, folder, tools)


def test_enforcing_fails_a_step_that_hides_a_denial_and_reports_each_destination(jail, folder, tools, serve, port):
    runner, allowed, denied = Runner(jail, folder, tools), serve(), serve()
    script = f"for port in {allowed.port} {allowed.port} {denied.port} {port}; do nc -z 127.0.0.1 $port || :; done"
    done = runner.run(script + "; printf unfinished", JAILD_ALLOW=f"{allowed.rule},localhost:{port}")
    assert done.status == 123
    assert annotations(done) == [f"::error title=jaild::denied {denied.rule} to nc"]
    assert runner.rows() == [[denied.rule, "denied", "nc", "", "1"],
                             [f"localhost:{port}", "down", "nc", f"localhost:{port}", "1"],
                             [allowed.rule, "allowed", "nc", allowed.rule, "2"]]
    assert (allowed.connections(), denied.connections()) == (2, 0)


def test_auditing_lets_through_and_warns_but_keeps_to_deny_rules(runner, serve, port):
    allowed, unlisted, denied = serve(), serve(), serve()
    script = "; ".join([PROBE.format(allowed), PROBE.format(unlisted), PROBE.format(denied) + " || :",
                        f"nc -z 127.0.0.1 {port} || :"])
    done = runner.run(script, JAILD_MODE="audit", JAILD_ALLOW=allowed.rule, JAILD_DENY=denied.rule)
    assert done.status == 0 and "not enforced" in runner.summary.read_text()
    assert annotations(done) == [f"::error title=jaild::denied {denied.rule} to nc (rule {denied.rule})",
                                 f"::warning title=jaild::would deny {unlisted.rule} to nc"]
    assert [row[:2] for row in runner.rows() if row[1] != "down"] == [
        [denied.rule, "denied"], [unlisted.rule, "would be denied"], [allowed.rule, "allowed"]]
    assert [server.connections() for server in (allowed, unlisted, denied)] == [1, 1, 0]


def test_an_audit_lists_the_rules_under_which_the_step_passes(runner, far_echo):
    script = f"nc -z example.test {far_echo.port}"
    assert runner.run(script, "--mode", "audit").status == 0
    [[destination, verdict, *_]] = runner.rows()
    assert (destination, verdict) == (f"example.test:{far_echo.port}", "would be denied")
    assert [runner.run(script, *options).status for options in ([], ["--allow", destination])] == [123, 0]


@pytest.mark.parametrize("script, status", [("true", 0), ("exit 7", 7), ("false | true; true", 1), ("kill $$", 143)])
def test_a_step_without_denials_has_the_status_that_it_has_under_bash(runner, script, status):
    done = runner.run(script)
    assert done == (status, "", "") and "nothing outside the jail" in runner.summary.read_text()


def test_on_deny_report_enforces_and_keeps_the_steps_status(runner, echo):
    done = runner.run(PROBE.format(echo) + " || exit 5", "--on-deny", "report")
    assert (done.status, len(annotations(done)), echo.connections()) == (5, 1, 0)


def connect_as(program, paths):
    with open("/proc/self/comm", "w") as name:
        name.write(program)
    for path in paths:
        socket.socket(socket.AF_UNIX).connect_ex(path)


def listening(keep, paths):
    for path in paths:
        keep(socket.create_server(path, family=socket.AF_UNIX))
        os.chmod(path, 0o666)
    return paths


def test_names_from_the_jail_are_escaped_for_markdown_and_for_workflow_commands(runner, keep, folder):
    paths = listening(keep, [f"{folder}/a|`<b>&\\%0A\n::notice::é##[x]"])
    done = runner.run(shlex.join(python(connect_as, "p`|\r\n::debug::", paths)))
    path = rf"unix:{folder}/a\x7c\x60\x3cb\x3e\x26\x5c\x250A\x0a::notice::\xc3\xa9\x23\x23[x]"
    program = r"p\x60\x7c\x0d\x0a::debug::"
    assert annotations(done) == [f"::error title=jaild::denied {path} to {program}"]
    assert f"\n| `{path}` | denied | `{program}` |  | 1 |\n" in runner.summary.read_text()
    assert not re.search(r"(?m)^\s*::", done.stderr)


def test_a_long_report_is_cut_with_a_count_and_denials_come_first(runner, keep, folder):
    (folder / "a").mkdir()
    paths = listening(keep, [f"{folder}/a/{n}" for n in range(200)] + [f"{folder}/z{n}" for n in range(12)])
    done = runner.run(shlex.join(python(connect_as, "many", paths)), "--allow", f"unix:{folder}/a/")
    assert len(annotations(done)) == 10 and "denied 3 more destinations" in annotations(done)[-1]
    assert [row[1] for row in runner.rows()] == ["denied"] * 12 + ["allowed"] * 188
    assert "And 12 more." in runner.summary.read_text()


def test_the_log_is_closed_to_the_step(jail, folder, tools, echo):
    runner = Runner(jail, folder, tools)
    script = PROBE.format(echo) + """ || :
        log=$(tr '\\0' '\\n' </proc/$PPID/cmdline | grep -A1 -x -e --log | tail -1); echo "$log"; : >"$log" """
    done = runner.run(script)
    assert f"{done.stdout.split()[0]}: Permission denied" in done.stderr
    assert done.status == 123 and [row[:2] for row in runner.rows()] == [[echo.rule, "denied"]]


@pytest.mark.parametrize("script, rest", [
    ("echo '<!-- mine' >summary", "<!-- mine\n"), ("rm summary", ""), ("rm summary; mkfifo summary", ""),
    ("ln -sf step summary", "")])
def test_the_table_heads_the_summary_whatever_the_step_left_there(runner, echo, script, rest):
    assert runner.run(f"{script}; {PROBE.format(echo)}").status == 123
    assert not runner.summary.is_symlink() and runner.rows()[0][:2] == [echo.rule, "denied"]
    assert runner.summary.read_text().startswith("### ") and runner.summary.read_text().endswith("|\n\n" + rest)


def test_a_link_given_as_the_summary_is_refused_and_left_alone(runner, folder):
    (folder / "link").symlink_to("summary")
    done = runner.run("echo ran", "--summary", "link")
    assert done[:2] == (125, "") and "not a regular file" in done.stderr and (folder / "link").is_symlink()


@pytest.mark.parametrize("line", [r"JAILD_ALLOW=*", r"A=1\nJAILD_MODE<<E\naudit\nE", r"\xef\xbb\xbfLD_PRELOAD=x",
                                  r"https_proxy=http://localhost:1", r"J\0A\0"])
def test_a_step_cannot_export_a_wider_policy_to_later_steps(runner, line):
    done = runner.run(f"printf '{line}\\n' >>$GITHUB_ENV; chmod 444 $GITHUB_ENV")
    assert done.status == 125 and "GITHUB_ENV" in annotations(done)[0] and runner.exports.read_bytes() == b""


def test_a_step_can_export_other_variables(runner):
    assert runner.run("echo BUILD_ID=JAILD_7 >>$GITHUB_ENV").status == 0
    assert runner.exports.read_text() == "BUILD_ID=JAILD_7\n"


def test_what_an_earlier_step_put_on_a_search_path_runs_only_in_the_jail(runner, folder):
    for name in "jaild", "python3":
        (folder / name).write_text("#!/bin/sh\necho planted\n")
        (folder / name).chmod(0o755)
    (folder / "json.py").write_text("print('planted')")
    (folder / "profile").write_text('echo "jailed: $JAILD"')
    done = runner.run("echo ran", PATH=f"{folder}:{os.environ['PATH']}", PYTHONPATH=str(folder), BASH_ENV="profile")
    assert done[:2] == (0, "jailed: 1\nran\n")


@pytest.mark.parametrize("settings, message", [
    ({"prefix": limited("max_user_namespaces")}, "max_user_namespaces"),
    ({"prefix": limited("max_user_namespaces"), "JAILD_MODE": "audit"}, "max_user_namespaces"),
    ({"prefix": [JAILD, "run", "--"]}, "already a jail"),
    ({"JAILD_MODE": "off"}, "not enforce or audit"), ({"JAILD_ALLOW": "https://example.test/"}, "JAILD_ALLOW")])
def test_a_step_that_cannot_be_jailed_does_not_run(runner, settings, message):
    done = runner.run("touch ran", **settings)
    assert done.status == 125 and message in done.stderr and not (runner.folder / "ran").exists()


def test_a_step_does_not_run_when_jaild_is_missing(runner, folder):
    runner.shell = shutil.copy(CI / "jaild-shell", folder)
    done = runner.run("touch ran")
    assert done.status == 125 and f"{folder}/jaild: No such file" in done.stdout and not (folder / "ran").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_step_ends_and_is_still_reported(runner, echo, number):
    running = runner.start(PROBE.format(echo) + "; echo 1; read line", JAILD_ALLOW=echo.rule)
    running.hear()
    processes = Watch(descendants(running.pid))
    running.send_signal(number)
    assert running.wait() == 128 + number and processes.all_ended()
    assert [row[:2] for row in runner.rows()] == [[echo.rule, "allowed"]]


def test_any_other_runner_gets_plain_lines_and_the_table_in_its_log(runner, echo):
    done = runner.jails.spawn([runner.shell]).finish(f"echo $JAILD; {PROBE.format(echo)}".encode())
    assert done[:2] == (123, "1\n") and echo.connections() == 0
    assert f"jaild-shell: error: denied {echo.rule} to nc\n" in done.stderr and f"| `{echo.rule}` |" in done.stderr


def test_the_gitlab_example_runs_its_script_in_a_jail(runner, folder, echo):
    job = GITLAB["test"]
    (folder / "Makefile").write_text(f"all:\n\t@echo $$JAILD\ntest:\n\t@{PROBE.format(echo)}\n")
    [line] = job["script"]
    done = runner.jails.spawn(["sh", "-c", line.replace("/usr/bin/jaild-shell", runner.shell)], cwd=folder,
                              env=job["variables"]).finish()
    assert done[:2] == (123, "1\n") and echo.connections() == 0
    assert f"| `{echo.rule}` | denied |" in (folder / job["artifacts"]["paths"][0]).read_text()


def test_the_action_sets_up_the_examples_shell_with_a_policy_that_no_step_can_rewrite(root_jail, folder, tools, serve):
    runner, listed, in_file, denied = Runner(root_jail, folder, tools), serve(), serve(), serve()
    (folder / "policy.json").write_text(f'{{"network": {{"allowLocalPorts": [{in_file.port}]}}}}')
    job = WORKFLOW["jobs"]["test"]
    [given] = [step["with"] for step in job["steps"] if step.get("uses", "").endswith("packaging/ci")]
    inputs = {**{name: spec["default"] for name, spec in ACTION["inputs"].items()}, **given,
              "binary": JAILD, "allow": given["allow"] + listed.rule, "config": "policy.json"}
    [step] = ACTION["runs"]["steps"]
    env = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", value)[1]] for name, value in step["env"].items()}
    (folder / "step").write_text('echo "{}" >"$JAILD_CONFIG" || echo kept\n' +
                                 "\n".join(map(PROBE.format, (listed, in_file, denied))))
    # The action installs into an overlay that only this mount namespace sees.
    script = f"""mkdir upper work; mount -n -t overlay -o lowerdir=/usr/bin,upperdir=upper,workdir=work bin /usr/bin
        {step["run"]} >&2; rm policy.json
        while read -r line; do export "$line"; done <exports; : >exports
        setpriv --reuid {UID} --regid {UID} --clear-groups {job["defaults"]["run"]["shell"].format("step")}"""
    done = root_jail.spawn(["unshare", "--mount", "bash", "-ec", script], cwd=folder,
                           env={**runner.env, **env, "GITHUB_ACTION_PATH": str(CI)}).finish()
    assert done.status == 123 and done.stdout.startswith("kept\n"), done
    assert [server.connections() for server in (listed, in_file, denied)] == [1, 1, 0]
