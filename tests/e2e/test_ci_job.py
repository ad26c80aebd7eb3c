"""The action, and one jail for all the steps of a job."""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from world import JAILD
from world.jail import Watch, descendants
from world.net import attempt, wait_until
from world.runner import CI, Job, annotations, check_three_step_job, install_tools, rows_of

ROOT = CI.parents[1]
MANUAL = [yaml.safe_load(block) for block in re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())]
PROBE = "nc -z 127.0.0.1 {0.port}"
OWN_JAIL = "/usr/bin/jaild-shell --own-jail {0}"
OUTSIDE = "sh -e {0}"


@pytest.fixture
def job(keep):
    return keep(Job())


def launcher_of(job):
    return json.loads(job.run("jaild status --json $JAILD_JOB", OUTSIDE).stdout)["pid"]


@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_a_three_step_job_has_one_summary_that_shows_a_dependency_calling_home(
        job, mode, site, far_nginx, far_echo, postgres):
    check_three_step_job(job, mode, site, far_echo, ("localhost", postgres))


@pytest.mark.parametrize("jail", ["step", "job"])
def test_the_action_sets_up_the_examples_shell_with_a_policy_that_no_step_can_rewrite(keep, serve, jail):
    example = yaml.safe_load((CI / "github-example.yml").read_text())["jobs"]["test"]
    [given] = [step["with"] for step in example["steps"] if step.get("uses", "").endswith("packaging/ci")]
    job, listed, in_file, denied = keep(Job(shell=example["defaults"]["run"]["shell"])), serve(), serve(), serve()
    (job.work / "policy.json").write_text(f'{{"network": {{"allowLocalPorts": [{in_file.port}]}}}}')
    job.use_action(**{**given, "allow": given["allow"] + listed.rule, "config": "policy.json", "jail": jail})
    (job.work / "policy.json").unlink()
    done = job.run('echo "{}" >"$JAILD_CONFIG" || echo kept\n' +
                   "\n".join(map(PROBE.format, (listed, in_file, denied))))
    assert done.status == 123 and done.stdout.startswith("kept\n"), done
    assert [server.connections() for server in (listed, in_file, denied)] == [1, 1, 0]
    assert (job.end() is None) == (jail == "step") and len(job.rows()) == 3


@pytest.mark.parametrize("jail", ["step", "job"])
def test_idle_steps_push_no_table_out_of_the_summary(job, echo, jail):
    job.use_action(jail=jail)
    assert [job.run("true") for _ in range(20)] == [(0, "", "")] * 20
    assert job.run(PROBE.format(echo)).status == 123
    job.end()
    assert job.rows() == [[echo.rule, "denied", "nc", "", "1"]]


@pytest.mark.parametrize("place, name", [("ci", "ci/secret"), (".claude", "secret")])
def test_a_path_in_permissions_is_relative_to_the_settings_and_not_to_their_copy(job, place, name):
    (job.work / place).mkdir()
    (job.work / place / "settings.json").write_text('{"permissions": {"deny": ["Read(/secret)"]}}')
    for path in name, "open":
        (job.work / path).write_text(f"{path}\n")
    job.use_action(config=f"{place}/settings.json")
    assert job.run(f"cat open {name}", "/usr/bin/jaild-shell --confine-files {0}")[:2] == (1, "open\n")


def test_each_step_answers_for_its_own_denials_and_the_table_adds_them_up(job, serve):
    allowed, denied = serve(), serve()
    job.use_action(jail="job", allow=allowed.rule)
    steps = [job.run(f"{PROBE.format(server)} || :") for server in (denied, allowed, denied, allowed, allowed)]
    error = [f"::error title=jaild::denied {denied.rule} to nc"]
    assert [(step.status, annotations(step)) for step in steps] == [(123, error), (0, [])] * 2 + [(0, [])]
    assert job.run("exit 7").status == 7 and job.run("kill $$").status == 143
    ended = job.end()
    assert ended[:2] == (0, "") and ended.stderr == job.summaries[0]
    assert job.rows() == [[denied.rule, "denied", "nc", "", "2"], [allowed.rule, "allowed", "nc", allowed.rule, "3"]]
    assert (allowed.connections(), denied.connections()) == (3, 0)


@pytest.mark.parametrize("mode, status, annotation", [
    ("enforce", 123, "::error title=jaild::denied"), ("audit", 0, "::warning title=jaild::would deny")])
def test_the_end_answers_for_what_a_step_has_left_running(job, echo, mode, status, annotation):
    job.use_action(jail="job", mode=mode)
    assert job.run(f"""mkfifo go tried
        (set +e; read <go; : </dev/tcp/127.0.0.1/{echo.port}; echo >tried; read <go) >/dev/null 2>&1 &""").status == 0
    assert job.run("echo >go; read <tried") == (0, "", "")
    ended = job.end()
    assert (ended.status, annotations(ended)) == (status, [f"{annotation} {echo.rule} to bash"])
    assert [row[0] for row in job.rows()] == [echo.rule] and echo.connections() == (mode == "audit")


def test_the_action_gives_its_options_to_the_jobs_jail_and_refuses_them_without_one(job):
    options = "--proxy-env\n--deny *"
    assert "needs jail: job" in job.use_action(options=options, may_fail=True).stdout
    job.use_action(jail="job", options=options)
    assert job.run("echo $HTTP_PROXY; jaild status | grep deny").stdout == "http://198.18.0.2:3128\n  deny *\n"


def test_the_jail_and_its_servers_end_with_the_job(job, port):
    job.use_action(jail="job")
    assert job.run(f"busybox httpd -p 127.0.0.1:{port} >log 2>&1").status == 0
    assert job.run(f"nc -z 127.0.0.1 {port}").status == 0 and attempt(port) == "ECONNREFUSED"
    found = descendants(launcher_of(job))
    processes = Watch(found)
    assert "busybox" in found.values() and job.end().status == 0 and processes.all_ended()
    assert job.rows() == [] and "lookups are not listed" in job.summaries[0]


def test_a_job_whose_jail_is_lost_runs_no_more_steps_and_says_that_nothing_is_known(job):
    job.use_action(jail="job")
    assert job.run("jaild stop $JAILD_JOB", OUTSIDE).status == 0
    for shell in None, OWN_JAIL:
        assert job.run("touch ran", shell).status == 125 and not (job.work / "ran").exists()
    assert job.end().status == 125 and len(job.summaries) == 1 and "was lost" in job.summaries[0]


@pytest.mark.parametrize("user", ["root", "tester"])
def test_the_jobs_log_is_closed_to_its_steps(keep, echo, user):
    job = keep(Job(user))
    job.use_action(jail="job")
    assert job.run(PROBE.format(echo)).status == 123
    find = "find /proc/[0-9]*/fd -lname '*jaild-ledger*' 2>/dev/null || :"
    [log] = job.run(find, OUTSIDE).stdout.split()
    done = job.run(f"{find}; : >{log}")
    assert done[:2] == (1, "") and f"{log}: Permission denied" in done.stderr
    job.end()
    assert job.rows() == [[echo.rule, "denied", "nc", "", "1"]]


def test_a_table_that_lacks_attempts_says_so(job, serve):
    recorded, lost = serve(), serve()
    job.use_action(jail="job")
    assert job.run(PROBE.format(recorded)).status == 123
    assert job.run(f"prlimit --pid {launcher_of(job)} --fsize=0:", OUTSIDE).status == 0
    assert job.run(PROBE.format(lost)).status == 123
    job.end()
    assert [row[0] for row in job.rows()] == [recorded.rule] and "could not be recorded" in job.summaries[0]


def test_a_step_cannot_take_later_ones_out_of_the_jobs_jail(job):
    job.use_action(jail="job")
    name = job.env["JAILD_JOB"]
    assert job.run("echo A=1 >>$GITHUB_ENV").status == 0 and job.run("echo JAILD_JOB= >>$GITHUB_ENV").status == 125
    assert (job.env["A"], job.env["JAILD_JOB"]) == ("1", name)
    assert "already" in job.use_action(jail="job", may_fail=True).stdout and job.env["JAILD_JOB"] == name


def test_a_step_with_other_rules_needs_a_jail_of_its_own_and_still_joins_the_table(job, echo):
    job.use_action(jail="job", mode="audit")
    for options, env in [("--confine-files", {}), ("--mode enforce", {}), ("", {"JAILD_MODE": "enforce"}),
                         ("", {"JAILD_ALLOW": "a.test"}), ("", {"JAILD_CONFIG": "a"}), ("", {"JAILD_DENY": echo.rule}),
                         ("", {"JAILD_PUBLISH": "3000"})]:
        assert job.run(PROBE.format(echo), f"/usr/bin/jaild-shell {options} {{0}}", env).status == 125
    assert echo.connections() == 0
    assert job.run(PROBE.format(echo), OWN_JAIL, {"JAILD_MODE": "enforce"}).status == 123
    assert job.run(PROBE.format(echo)).status == 0 and job.end()[:2] == (0, "")
    assert job.rows() == [[echo.rule, "denied", "nc", "", "1"], [echo.rule, "would be denied", "nc", "", "1"]]


@pytest.mark.parametrize("jail", ["step", "job"])
def test_the_manuals_step_installs_a_package_as_root_in_a_jail(job, dns, far_nginx, echo, jail):
    [step] = [block[0] for block in MANUAL if isinstance(block, list) and "sudo" in block[0].get("shell", "")]
    job.use_action(jail=jail, allow="registry.example.test:80")
    assert job.run("sudo true").status != 0
    script = re.sub(r"(install -y) \S+", r"\1 greeting", step["run"])
    done = job.run(f"{script}\n! {PROBE.format(echo)}", step["shell"])
    assert done.status == 123 and echo.connections() == 0, done
    assert job.run("dpkg-query -Wf '${Status}' greeting").stdout == "install ok installed"
    job.end()
    assert [row[:2] for row in job.rows()] == [[echo.rule, "denied"], ["registry.example.test:80", "allowed"]]


@pytest.fixture
def other_runner(user_jail, folder):
    """other_runner(script) starts it in one shell, as GitLab does."""
    shell = str(install_tools() / "jaild-shell")
    return lambda script, **env: user_jail.spawn(["sh", "-ec", script.replace("/usr/bin/jaild-shell", shell)],
                                                 cwd=folder, env=env)


def test_the_manuals_gitlab_job_has_one_jail_and_writes_its_table_after_a_failure(other_runner, folder, port, echo):
    [job] = [block["test"] for block in MANUAL if "test" in block]
    (folder / "Makefile").write_text(f"serve:\n\t@busybox httpd -p {port} >log 2>&1\n"
                                     f"test:\n\t@nc -z 127.0.0.1 {port} && echo answered; {PROBE.format(echo)}\n")
    done = other_runner("\n".join(job["script"]), **{**job["variables"], "JAILD_JOB": "gitlab"}).finish()
    assert done[:2] == (123, "answered\n") and echo.connections() == 0
    assert rows_of((folder / "network.md").read_text()) == [[echo.rule, "denied", "nc", "", "1"]]


def test_a_jobs_jail_ends_with_a_script_that_is_killed(other_runner):
    script = other_runner(f"""/usr/bin/jaild-shell --job killed --start-job --ends-with $$
        {JAILD} status --json killed | grep -o '"pid":[0-9]*' | cut -d: -f2; read end""")
    processes = Watch(descendants(script.hear()))
    assert not processes.all_ended()
    script.kill()
    wait_until(processes.all_ended)


def test_a_job_can_have_file_rules(other_runner, folder):
    done = other_runner("""/usr/bin/jaild-shell --start-job --deny-write kept
        /usr/bin/jaild-shell -c 'touch made kept' || echo $?
        /usr/bin/jaild-shell --end-job""", JAILD_JOB="files").finish()
    assert done[:2] == (0, "123\n") and [path.name for path in folder.iterdir()] == ["made"]
    assert "### Network and files" in done.stderr and rows_of(done.stderr)[0][:2] == [f"write:{folder}/kept", "denied"]


def test_the_set_up_and_a_job_need_only_busybox_and_the_static_binary(root_jail, folder, serve, port):
    allowed, denied = serve(), serve()
    for name in "bin", "usr/bin", "proc", "dev", "run", "tmp", "old":
        (folder / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), folder / "bin")
    shutil.copy(ROOT / "build/static/jaild", folder)
    shutil.copy(CI / "set-up", folder)
    for applet in set(subprocess.check_output(["busybox", "--list"], text=True).split()) - {"busybox"}:
        Path(folder, "bin", applet).symlink_to("busybox")
    (folder / "policy.json").write_text('{"network": {"allowUnixSockets": ["$PLACE/a"]}}')
    (folder / "job").write_text(f"""umount -l /old; /set-up >&2
        while read -r line; do export "$line"; done <exports; : >exports
        jaild-shell -c 'httpd -p {port} >log 2>&1'
        jaild-shell -c 'for to in {port} {allowed.port}; do : | nc 127.0.0.1 $to >/dev/null; done'
        jaild-shell --own-jail -c 'nc 127.0.0.1 {denied.port}' || echo $?
        jaild-shell --end-job --summary table; echo $JAILD_PINNED_PLACE""")
    enter = """mount -n --bind . .; cd "$PWD"; mount -n --rbind /proc proc; mount -n --rbind /dev dev
        bin/busybox pivot_root . old; PATH=/usr/bin:/bin exec /bin/sh -e /job"""
    done = root_jail.spawn(["unshare", "--mount", "sh", "-ec", enter], cwd=folder, env={
        "INPUT_BINARY": "/jaild", "INPUT_JAIL": "job", "INPUT_ALLOW": allowed.rule, "INPUT_CONFIG": "policy.json",
        "GITHUB_ENV": "/exports", "PLACE": "/run", "TMPDIR": "/tmp"}).finish()
    assert done[:2] == (0, "123\n/run\n"), done
    assert [row[:2] for row in rows_of((folder / "table").read_text())] == [[denied.rule, "denied"],
                                                                            [allowed.rule, "allowed"]]
    assert (allowed.connections(), denied.connections()) == (1, 0)
