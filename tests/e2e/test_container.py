"""The static binary as the entrypoint of a real podman container, whose network is the test world's."""
import itertools
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from world import JAILD, UID, services
from world.jail import Jails, descendants
from world.net import dial, exchange, wait_until
from world.prefixes import CLONE_NEWIPC, CLONE_NEWPID, SIGCHLD

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = CHECKOUT / "packaging/container"
STATIC = CHECKOUT / "build/static/jaild"
PODMAN_PROFILE = Path("/usr/share/containers/seccomp.json")
COMPOSE = yaml.safe_load((EXAMPLES / "compose.yaml").read_text())["services"]["app"]
[JOB] = yaml.safe_load((EXAMPLES / "job.yaml").read_text())["spec"]["template"]["spec"]["containers"]
USERS = pytest.mark.parametrize("uid", [0, UID])
MOUNT_CALLS = {"umount2", "open_tree", "move_mount", "mount_setattr", "fsopen", "fsconfig", "fsmount"}
FILE_CALLS = MOUNT_CALLS | {"chroot", "openat2", "faccessat2", "landlock_create_ruleset", "landlock_add_rule",
                            "landlock_restrict_self"}
NEWER_FLAGS = [[CLONE_NEWIPC], [CLONE_NEWPID | SIGCHLD]]  # Profiles that users have made earlier lack these.
PROBES = 'for port; do /usr/local/bin/jaild probe localhost:$port; done'


class Podman:
    """Keeps all of podman's state in one folder, and builds the example's image on a base of busybox alone."""

    def __init__(self, folder):
        self._numbers = itertools.count()
        self._jails = Jails("root")
        self._argv = ["podman", "--runtime=runc", "--storage-driver=vfs", "--cgroup-manager=cgroupfs",
                      "--events-backend=none", *[f"--{name}={folder}/{name}"
                                                 for name in ("root", "runroot", "tmpdir", "network-config-dir")]]
        for name in "base/bin", "context":
            (folder / name).mkdir(parents=True)
        shutil.copy("/bin/busybox", folder / "base/bin")
        for applet in "sh", "id", "nc", "cat", "grep", "sleep":
            (folder / "base/bin" / applet).symlink_to("busybox")
        shutil.copy(STATIC, folder / "context")
        self._folder = folder
        self("import", shutil.make_archive(folder / "base", "tar", folder / "base"), "localhost/base")
        self("build", "--pull=never", "--network=none", "--build-arg=BASE=localhost/base", "--tag=localhost/jailed",
             "--file", EXAMPLES / "Containerfile", folder / "context")

    def __call__(self, *args):
        return subprocess.run([*self._argv, *args], check=True, stdout=subprocess.PIPE, text=True).stdout

    def build_image(self, tag, *instructions):
        """Runs the example's script on a base that has those instructions."""
        self("import", *[f"--change={line}" for line in instructions], self._folder / "base.tar", f"{tag}-base")
        engine = self._folder / "engine"
        engine.write_text(f'#!/bin/sh\nexec {shlex.join(self._argv)} "$@"\n')
        engine.chmod(0o755)
        shutil.copytree(EXAMPLES, self._folder / "context", dirs_exist_ok=True)
        subprocess.run([self._folder / "context/build-image", f"{tag}-base", tag], check=True,
                       env={**os.environ, "ENGINE": str(engine)})

    def start(self, script, *args, uid=UID, options=(), entrypoint=None):
        name = f"jail-{next(self._numbers)}"
        if entrypoint:
            options = [*options, "--entrypoint", json.dumps(entrypoint)]
        container = self._jails.spawn([
            *self._argv, "run", "--name", name, "--interactive", "--pull=never", "--network=host", "--log-driver=none",
            "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096", f"--user={uid}:{uid}", *options,
            "localhost/jailed", "sh", "-c", script, "sh", *map(str, args)])
        container.name = name
        return container

    def close(self):
        self("rm", "--all", "--force", "--time=0")
        self._jails.close()


@pytest.fixture(scope="module")
def podman():
    made = Podman(services.new_folder())
    yield made
    made.close()


def derive(document, *options):
    return subprocess.run([EXAMPLES / "jaild-seccomp-profile", *options, "-"], input=json.dumps(document), text=True,
                          capture_output=True)


def docker_like():
    """podman's profile, with unshare, the calls that mount and pidfd_getfd behind a capability, as in Docker's."""
    profile = json.loads(PODMAN_PROFILE.read_text())
    moved = {**dict.fromkeys(["unshare", "mount", "umount2", *sorted(MOUNT_CALLS)], "CAP_SYS_ADMIN"),
             "pidfd_getfd": "CAP_SYS_PTRACE"}
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in moved]
    profile["syscalls"] += [{"names": [name], "action": "SCMP_ACT_ALLOW", "includes": {"caps": [capability]}}
                            for name, capability in moved.items()]
    return {**profile, "defaultErrnoRet": 1, "defaultErrno": "EPERM"}


@pytest.fixture
def profiles(folder):
    """podman's option for the Docker-like profile, for the one derived from it, and for the one for file rules."""
    (folder / "default.json").write_text(json.dumps(docker_like()))
    (folder / "derived.json").write_text(derive(docker_like()).stdout)
    (folder / "files.json").write_text(derive(docker_like(), "--confine-files").stdout)
    return [f"--security-opt=seccomp={folder}/{name}.json" for name in ("default", "derived", "files")]


@USERS
def test_the_entrypoint_allows_denies_publishes_and_stops_on_sigterm(podman, serve, port, uid):
    allowed, denied = serve(), serve()
    script = f"""trap 'exit 7' TERM; id -u; {PROBES}
        nc -ll -p 3000 -e sh -c 'echo hello' &
        until nc 127.0.0.1 3000 </dev/null | grep hello; do :; done; wait"""
    container = podman.start(script, allowed.port, denied.port, uid=uid, options=[f"--env=JAILD_ALLOW={allowed.rule}"],
                             entrypoint=["/usr/local/bin/jaild", "run", "--publish", f"{port}:3000", "--"])
    assert [container.stdout.readline().decode() for _ in range(4)] == [f"{uid}\n", "up\n", "denied\n", "hello\n"]
    assert exchange(dial(port), "") == "hello\n"
    podman("stop", "--time=60", container.name)  # Had the signal been lost, the status would be that of SIGKILL.
    done = container.finish()
    assert done.status == 7 and f"denied {denied.rule}" in done.stderr
    assert (allowed.connections(), denied.connections()) == (1, 0)


def test_build_image_keeps_the_entrypoint_command_and_user_of_its_base(podman, echo):
    podman.build_image("localhost/app", 'ENTRYPOINT ["sh", "-c"]', "USER 1234",
                       f'CMD ["id -u; /usr/local/bin/jaild probe {echo.rule}; true"]')
    run = ["run", "--pull=never", "--network=host", "--log-driver=none", "--ulimit=nofile=4096:4096",
           "--ulimit=nproc=4096:4096"]
    assert (podman(*run, "localhost/app"), echo.connections()) == ("1234\ndenied\n", 0)
    assert podman(*run, f"--env=JAILD_ALLOW={echo.rule}", "localhost/app") == "1234\nup\n"


@USERS
def test_a_profile_without_unshare_stops_the_run_and_names_the_fix(podman, profiles, uid):
    done = podman.start("echo ran", uid=uid, options=[profiles[0]]).finish(may_fail=True)
    assert done[:2] == (125, "")
    assert "jaild: cannot create a user namespace" in done.stderr and "jaild-seccomp-profile" in done.stderr


@USERS
def test_the_derived_profile_needs_no_added_capability_and_opens_no_other_namespace(podman, profiles, serve, uid):
    allowed, denied = serve(), serve()
    script = f"{PROBES}; busybox unshare -U echo user; busybox unshare -Um echo mount; exit 9"
    done = podman.start(script, allowed.port, denied.port, uid=uid,
                        options=[profiles[1], f"--env=JAILD_ALLOW={allowed.rule}"]).finish()
    assert done[:2] == (9, "up\ndenied\nuser\n")
    assert (allowed.connections(), denied.connections()) == (1, 0)


def run_with_file_rules(podman, uid, *options):
    """The volume is the user's own, so only the rules keep anything in it from being read or written."""
    volume = services.new_folder()
    (volume / "work").mkdir()
    (volume / "secret").write_text("secret\n")
    subprocess.run(["chown", "-R", f"{uid}:{uid}", volume], check=True)
    script = "echo work >built; echo tmp >$TMPDIR/a; cat built $TMPDIR/a ../secret; echo >../outside; echo >.bashrc"
    entrypoint = ["/usr/local/bin/jaild", "run", "--deny-read", "/volume/secret", "--on-deny", "fail", "--"]
    options = [f"--volume={volume}:/volume", "--workdir=/volume/work", *options]
    done = podman.start(script, uid=uid, entrypoint=entrypoint, options=options).finish(may_fail=True)
    return done, {str(path.relative_to(volume)) for path in volume.rglob("*")} - {"work", "secret"}


def assert_file_rules_hold(podman, uid, *options):
    done, made = run_with_file_rules(podman, uid, *options)
    assert (done.status, done.stdout, made) == (123, "work\ntmp\n", {"work/built"}), done
    assert "denied writing /volume/outside to sh" in done.stderr and "secret': Permission denied" in done.stderr


def assert_file_rules_stop_the_run(podman, uid, *options):
    done, made = run_with_file_rules(podman, uid, *options)
    assert (done.status, done.stdout, made) == (125, "", set()), done
    assert "jaild-seccomp-profile --confine-files" in done.stderr


@USERS
def test_file_rules_hold_under_podmans_own_profile(podman, uid):
    assert_file_rules_hold(podman, uid)


@USERS
def test_a_profile_without_mounts_stops_a_run_with_file_rules_and_names_a_fix_that_works(podman, profiles, uid):
    assert_file_rules_stop_the_run(podman, uid, profiles[1])
    assert_file_rules_hold(podman, uid, profiles[2])


def test_without_capabilities_podmans_profile_refuses_chroot_and_the_same_fix_works(podman, folder):
    hardening = ["--cap-drop=all", "--read-only", "--security-opt=no-new-privileges"]
    assert_file_rules_stop_the_run(podman, UID, *hardening)
    (folder / "files.json").write_text(derive(json.loads(PODMAN_PROFILE.read_text()), "--confine-files").stdout)
    assert_file_rules_hold(podman, UID, *hardening, f"--security-opt=seccomp={folder}/files.json")


@USERS
def test_file_rules_keep_the_containers_other_processes_from_the_command(podman, profiles, folder, uid):
    """The statuses are those of renicing an outside process, of finding it in /proc, and of renicing one inside."""
    earlier = json.loads((folder / "files.json").read_text())
    earlier["syscalls"] = [rule for rule in earlier["syscalls"]
                           if [arg["value"] for arg in rule.get("args") or []] not in NEWER_FLAGS]
    (folder / "earlier.json").write_text(json.dumps(earlier))
    script = """for i in 1 2 3 4 5 6 7 8 9; do sleep 600 & done; cd /dev/shm; /usr/local/bin/jaild doctor >&2
        /usr/local/bin/jaild run --confine-files -- sh -c 'busybox renice -n 1 -p $0 2>/dev/null; echo $?
            [ -e /proc/$0 ]; echo $?; busybox renice -n 1 -p $$; echo $?' $!"""

    def run(*options):
        done = podman.start(script, uid=uid, options=[*options, "--entrypoint="]).finish()
        return done.stdout.split(), [f"without {kind} namespace" in done.stderr for kind in ("a pid", "an IPC")]

    assert run(f"--security-opt=seccomp={folder}/earlier.json") == (["1", "0", "0"], [True, True])
    assert run(profiles[2]) == (["1", "0", "0"], [True, False])
    assert run(profiles[2], "--security-opt=unmask=ALL") == (["1", "1", "0"], [False, False])


def test_the_profile_for_file_rules_lets_unshare_make_mount_and_ipc_namespaces_and_no_other(podman, profiles):
    """busybox goes on to call mount(2), which stays refused. Its message for that shows that it got so far."""
    script = "for kind in m i u p; do busybox unshare -r busybox unshare -$kind id; done 2>&1"
    done = podman.start(script, options=[profiles[2], "--entrypoint="]).finish()
    mount, ipc, *others = done.stdout.splitlines()
    assert "can't mount" in mount and "uid=0" in ipc and ["unshare(0x" in line for line in others] == [True] * 2, done


def test_as_process_1_it_reaps_every_orphan_and_reports_a_fatal_signal(podman):
    container = podman.start("(sleep 600 &); cat /proc/1/comm; read line")
    assert container.stdout.readline() == b"jaild\n"
    # This orphan is born outside the jail, so it falls to process 1 and not to the gate.
    podman("exec", container.name, "sh", "-c", "sleep 600 </dev/null >/dev/null 2>&1 &")
    first = int(podman("inspect", "--format={{.State.Pid}}", container.name))

    def orphans():
        return [str(pid) for pid, name in descendants(first).items() if name == "sleep"]

    wait_until(lambda: len(orphans()) == 2)
    subprocess.run(["sh", "-c", 'kill "$@"', "sh", *orphans()], check=True)
    wait_until(lambda: not orphans())  # A zombie would stay listed.
    podman("stop", "--time=60", container.name)
    assert container.finish().status == 128 + 15


def test_root_hands_over_to_a_user_that_the_image_does_not_list(podman):
    entrypoint = ["/usr/local/bin/jaild", "run", "--user", "1234", "--"]
    assert podman.start("id -u; id -G", uid=0, entrypoint=entrypoint).finish()[:2] == (0, "1234\n1234\n")


def test_the_entrypoint_and_hardening_of_the_compose_file_work(podman, profiles, echo):
    assert COMPOSE["read_only"] and COMPOSE["security_opt"] == ["no-new-privileges", "seccomp=jaild-seccomp.json"]
    options = [profiles[1], "--read-only", "--security-opt=no-new-privileges", f"--user={COMPOSE['user']}",
               *[f"--cap-drop={name}" for name in COMPOSE["cap_drop"]],
               *[f"--env={name}={value}" for name, value in COMPOSE["environment"].items()]]
    script = "/usr/local/bin/jaild check db:5432 >/dev/null && " + PROBES
    done = podman.start(script, echo.port, options=options, entrypoint=COMPOSE["entrypoint"]).finish()
    assert done[:2] == (123, "denied\n") and echo.connections() == 0


def test_the_command_of_the_kubernetes_job_fails_on_a_denial(root_jail, echo):
    environment = {item["name"]: item["value"] for item in JOB["env"]}
    command = [JAILD, *JOB["command"][1:], "sh", "-c"]
    statuses = [root_jail.spawn([*command, script], env=environment).finish().status
                for script in ("true", f"nc -z localhost {echo.port}; true")]
    assert statuses == [0, 123] and echo.connections() == 0


def test_deriving_adds_four_calls_and_changes_nothing_else():
    before = docker_like()
    after = json.loads(derive(before).stdout)
    count = len(before["syscalls"])
    assert {**after, "syscalls": after["syscalls"][:count]} == before
    added = {name for rule in after["syscalls"][count:] for name in rule["names"]}
    assert added == {"unshare", "pidfd_getfd", "process_vm_readv", "process_vm_writev"}
    for document in after, {"linux": {"seccomp": before}}, {"info": {"runtimeSpec": {"linux": {"seccomp": before}}}}:
        assert json.loads(derive(document).stdout) == after


def test_deriving_for_file_rules_adds_their_calls_whether_or_not_the_rest_is_there():
    before = {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": []}
    plain = json.loads(derive(before).stdout)
    after = json.loads(derive(before, "--confine-files").stdout)
    count = len(plain["syscalls"])
    assert after["syscalls"][:count] == plain["syscalls"]
    assert {name for rule in after["syscalls"][count:] for name in rule["names"]} == FILE_CALLS | {"unshare", "clone"}
    for document in plain, after:
        assert json.loads(derive(document, "--confine-files").stdout) == after


def test_deriving_lifts_only_the_needed_calls_from_a_refusal():
    refusals = [{"names": names, "action": "SCMP_ACT_ERRNO"} for names in (["unshare", "bpf"], ["pidfd_getfd"])]
    rules = json.loads(derive({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": refusals}).stdout)["syscalls"]
    assert [rule["names"] for rule in rules if rule["action"] == "SCMP_ACT_ERRNO"] == [["bpf"]]


@pytest.mark.parametrize("document", [[], {"linux": {}}, {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [1]},
                                      {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": []}])
def test_what_is_not_an_allow_list_gives_no_profile(document):
    done = derive(document)
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.startswith("jaild-seccomp-profile: -: ")
