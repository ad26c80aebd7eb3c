"""Plays GitHub's runner: for one step (Runner), or for a whole job with the action (Job)."""
import hashlib
import itertools
import json
import os
import shlex
import subprocess
import tarfile
from pathlib import Path

import yaml

from world import JAILD, UID, USER, services
from world.jail import Jails
from world.net import unused_port

CI = Path(__file__).parents[2] / "packaging/ci"
ACTION = yaml.safe_load((CI / "action.yml").read_text())
SUMMARIES_SHOWN = 20


def install_tools():
    """A folder with both programs, as bin/ has once they are installed."""
    folder = services.new_folder()
    (folder / "jaild").symlink_to(JAILD)
    (folder / "jaild-shell").symlink_to("jaild")
    return folder


def rows_of(summary):
    lines = [line for line in summary.splitlines() if line.startswith("|")]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines[2:]]


class Runner:
    """Plays GitHub's runner for one step."""

    def __init__(self, jails, folder, tools):
        self.jails, self.folder, self.shell = jails, folder, str(tools / "jaild-shell")
        self.work = folder
        self.summary, self.exports = folder / "summary", folder / "exports"
        for path in self.summary, self.exports:
            path.touch()
            os.chown(path, UID, UID)
        self.env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(self.summary), "GITHUB_ENV": str(self.exports)}

    def start(self, script, *options, prefix=(), **env):
        (self.folder / "step").write_text(script + "\n")
        return self.jails.spawn([*prefix, self.shell, *options, self.folder / "step"], cwd=self.work,
                                env={**self.env, **env})

    def run(self, *step, **settings):
        return self.start(*step, **settings).finish(may_fail=True)

    def rows(self):
        return rows_of(self.summary.read_text())


def annotations(done):
    return [line for line in done.stdout.splitlines() if line.lstrip().startswith("::")]


class HostedRunner(Runner):
    """As on GitHub's machines, the runner's files lie in the home, beside the working folder."""

    def __init__(self, jails, home, tools):
        for name in "work", "temp":
            (home / name).mkdir()
        super().__init__(jails, home / "temp", tools)
        self.home, self.work = home, home / "work"
        self.env["HOME"] = str(home)
        for name in "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_ARTIFACTS", "GITHUB_ARTIFACTS_LIST":
            (self.folder / name).touch()
            self.env[name] = str(self.folder / name)
        subprocess.run(["chown", "-R", f"{jails.user}:", home], check=True)


def read_exports(text):
    """The variables in a GITHUB_ENV."""
    lines = iter(text.split("\n"))
    for line in filter(None, lines):
        name, _, value = line.partition("=")
        if "<<" in name:
            name, _, delimiter = line.partition("<<")
            value = "\n".join(itertools.takewhile(delimiter.__ne__, lines))
        yield name, value


# The job's machine is a mount namespace, so what it installs ends with it. Its sudo is a stand-in that keeps the
# environment, and its apt knows only the test world's repository.
MACHINE = """mkdir layers; mount -n -t tmpfs layers layers; mkdir layers/upper layers/work
    mount -n -t overlay -o lowerdir=/usr/bin,upperdir=layers/upper,workdir=layers/work bin /usr/bin
    rm -f /usr/bin/sudo /usr/bin/jaild /usr/bin/jaild-shell
    install -m 4755 /usr/bin/setpriv /usr/bin/setpriv-as-root
    printf '%s\\n' '#!/bin/sh' '[ "$1" != -E ] || shift' 'export SUDO_UID=$(id -u) SUDO_GID=$(id -g)' \\
        'PATH=/usr/sbin:/usr/bin:/sbin:/bin exec setpriv-as-root --reuid 0 --regid 0 --clear-groups "$@"' >/usr/bin/sudo
    chmod 755 /usr/bin/sudo
    mount -n -t tmpfs -o mode=755 var /var; mount -n -t tmpfs -o mode=755 apt /etc/apt
    mkdir -p /var/lib/dpkg /var/lib/apt /var/cache/apt /var/log/apt /etc/apt/apt.conf.d /etc/apt/preferences.d
    touch /var/lib/dpkg/status; echo 'deb [trusted=yes] http://registry.example.test/apt ./' >/etc/apt/sources.list
    cp -r "$1" work/packaging; echo 1; read -r end"""


class Job:
    """Runs steps, given as a workflow has them. Each gets new files for its summary and its variables."""

    def __init__(self, user=USER, shell="/usr/bin/jaild-shell {0}"):
        self.user, self.shell = user, shell
        self.home = services.new_folder()
        self.work, self._temp = self.home / "work", self.home / "temp"
        for folder in self.work, self._temp:
            folder.mkdir()
            os.chown(folder, UID, UID)
        self.env = {"HOME": str(self.home), "GITHUB_ACTIONS": "true"}
        self.summaries = []  # those that GitHub would show
        self._numbers, self._has_post, self._processes = itertools.count(), False, Jails("root")
        self._machine = self._processes.spawn(["unshare", "--mount", "sh", "-ec", MACHINE, "sh", CI.parent],
                                              cwd=self.home)
        self._machine.hear()

    def _execute(self, argv, env):
        number = next(self._numbers)
        files = {name: self._temp / f"{name}-{number}" for name in ("GITHUB_ENV", "GITHUB_STEP_SUMMARY")}
        for path in files.values():
            path.touch()
            os.chown(path, UID, UID)
        become = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"] * (self.user == USER)
        done = self._processes.spawn(
            ["nsenter", "--mount", f"--target={self._machine.pid}", *become, "env", "-C", self.work, *argv],
            env={**self.env, **env, **{name: str(path) for name, path in files.items()}}).finish(may_fail=True)
        self.env.update(read_exports(files["GITHUB_ENV"].read_text()))
        if (summary := files["GITHUB_STEP_SUMMARY"].read_text()) and len(self.summaries) < SUMMARIES_SHOWN:
            self.summaries.append(summary)
        return done

    def _node(self, part, env):
        return self._execute(["node", self.work / "packaging/ci" / ACTION["runs"][part]], env)

    def use_action(self, may_fail=False, **given):
        inputs = {**{name: spec["default"] for name, spec in ACTION["inputs"].items()}, **given, "binary": JAILD}
        assert inputs.keys() == ACTION["inputs"].keys()
        done = self._node("main", {f"INPUT_{name.upper()}": value for name, value in inputs.items()})
        assert may_fail or done.status == 0, done
        self._has_post = True
        return done

    def run(self, run, shell=None, env=None):
        script = self._temp / f"script-{next(self._numbers)}"
        script.write_text(run + "\n")
        return self._execute(shlex.split((shell or self.shell).format(script)), env or {})

    def end(self):
        """Runs the action's post step, and returns its result, or None if its condition does not hold."""
        assert ACTION["runs"]["post-if"] == "always() && env.JAILD_JOB != ''"
        runs, self._has_post = self._has_post and self.env.get("JAILD_JOB"), False
        return self._node("post", {}) if runs else None

    def rows(self):
        [summary] = self.summaries
        return rows_of(summary)

    def close(self):
        self.end()
        self._processes.close()


def publish_package_that_calls_home(site, host, port):
    """Adds `tracker` to the mock npm registry. Its install script dials the host, and hides a failure."""
    folder = site / "www/npm/tracker"
    (folder / "package").mkdir(parents=True, exist_ok=True)
    package = {"name": "tracker", "version": "1.0.0", "scripts": {"postinstall": "node home.js"}}
    (folder / "package/package.json").write_text(json.dumps(package))
    (folder / "package/home.js").write_text(f"require('net').connect({port}, '{host}').on('error', () => 0).end()")
    (folder / "package/index.js").write_text("exports.query = 'select 6 * 7'")
    with tarfile.open(folder / "tracker.tgz", "w:gz") as archive:
        archive.add(folder / "package", "package")
    dist = {"tarball": "https://registry.example.test/npm/tracker/tracker.tgz",
            "shasum": hashlib.sha1((folder / "tracker.tgz").read_bytes()).hexdigest()}
    (folder / "index.json").write_text(json.dumps(
        {"name": "tracker", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**package, "dist": dist}}}))


def check_three_step_job(job, mode, site, home, database):
    """Starts a server, installs from the mock registry, and runs a suite against both the server and PostgreSQL.

    `site` is that fixture, served by `far_nginx`. `home` is the fixture `far_echo`. `database` is the (host, port) of a
    PostgreSQL outside the jail that trusts the role `postgres`.
    """
    publish_package_that_calls_home(site, "example.test", home.port)
    (host, port), server = database, unused_port()
    job.env["NODE_EXTRA_CA_CERTS"] = f"{site}/ca.pem"
    job.use_action(jail="job", mode=mode, allow=f"registry.example.test:443\n{host}:{port}\n")
    steps = [
        job.run(f"""mkdir www; echo served >www/index.html
            busybox httpd -p 127.0.0.1:{server} -h www >server.log 2>&1"""),
        job.run("npm install --prefix . --registry https://registry.example.test/npm/ --no-audit "
                "--no-update-notifier --fetch-retries 0 --silent tracker"),
        job.run(f"""curl -sS http://localhost:{server}/
            psql -h {host} -p {port} -U postgres -Atc "$(node -p 'require("tracker").query')" """)]
    enforces, called = mode == "enforce", f"example.test:{home.port}"
    assert [step.status for step in steps] == [0, 123 * enforces, 0] and steps[2].stdout == "served\n42\n", steps
    annotation = "::error title=jaild::denied" if enforces else "::warning title=jaild::would deny"
    assert [annotations(step) for step in steps] == [[], [f"{annotation} {called} to node"], []]
    assert job.summaries == []
    assert job.end()[:2] == (0, "")
    rows = [row for row in job.rows() if row[1] != "down"]  # localhost's other address family
    assert rows[0] == [called, "denied" if enforces else "would be denied", "node", "", "1"]
    assert {(row[0], row[1]) for row in rows[1:]} == {("registry.example.test:443", "allowed"),
                                                      (f"{host}:{port}", "allowed")}
    assert home.connections() == (0 if enforces else 1)
