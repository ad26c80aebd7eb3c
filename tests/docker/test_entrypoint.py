"""jaild as the entrypoint of a Docker container: the image, the seccomp profile and file rules."""
import json
import os
import subprocess

import pytest

from world import JAILD, UID, services
from world.docker import blocks_of
from world.docker_images import POSTGRES, POSTGRES_READY, TOOLS, release
from world.net import wait_until

_, BUILD_AND_RUN = blocks_of("containers.md", "A container's entrypoint")
HARDENING = ["--cap-drop=ALL", "--read-only", "--security-opt=no-new-privileges"]
JAILD_ALONE = f"--volume={JAILD}:/usr/local/bin/jaild:ro"


def build(docker, tag, *instructions):
    docker("build", "--quiet", f"--tag={tag}", "-", input="\n".join([f"FROM {TOOLS}", *instructions]))


def test_the_manuals_commands_run_an_images_own_entrypoint_in_a_jail(docker, examples, root_jail):
    script = """id -u; echo "$0"; psql -h db -U postgres -Atc 'select 6 * 7'; jaild probe other:5432"""
    awkward = """it's "$HOME" \\ <a>"""
    build(docker, "your-image", "USER 1234", f"ENTRYPOINT {json.dumps(['sh', '-c', script])}",
          f"CMD {json.dumps([awkward])}")
    docker("network", "create", "backend")
    for name in "db", "other":
        docker.wait_for_output(docker.start(f"--name={name}", "--network=backend", POSTGRES), POSTGRES_READY)
    done = root_jail.spawn(["sh", "-ec", BUILD_AND_RUN.replace("sudo ", "")], cwd=examples).finish()
    assert done.status == 123 and done.stdout.endswith(f"\n1234\n{awkward}\n42\ndenied\n"), done
    assert "connection received" not in docker.output("other")


def test_an_image_with_no_entrypoint_or_user_keeps_its_command_and_root(docker, examples, jaild_in_container):
    build(docker, "plain", 'CMD ["sh", "-c", "id -u; cat /proc/1/comm"]')
    subprocess.run([examples / "build-image", "plain", "plain-jailed"], check=True)
    assert docker.run(*jaild_in_container, "plain-jailed") == (0, "0\njaild\n", "")


def test_the_bare_containerfile_fails_rather_than_run_something_else(docker, examples, jaild_in_container):
    docker("build", "--quiet", f"--build-arg=BASE={POSTGRES}", "--tag=bare", f"--file={examples}/Containerfile",
           examples)
    assert docker.run(*jaild_in_container, "bare")[:2] == (125, "")
    assert docker.run(*jaild_in_container, "bare", "id", "-u") == (0, f"{UID}\n", "")


def test_dockers_own_profile_stops_the_run_and_the_derived_one_opens_no_other_namespace(docker, jaild_in_container):
    command = [TOOLS, "jaild", "run", "sh", "-c", "for kind in U Um Ui Uu Up; do unshare -$kind echo $kind; done; true"]
    refused = docker.run(JAILD_ALONE, *command)
    assert refused[:2] == (125, "") and "jaild-seccomp-profile --from-docker" in refused.stderr
    assert docker.run(*jaild_in_container, *command)[:2] == (0, "U\n")


def test_taking_dockers_profile_leaves_no_container_and_says_why_it_fails(docker, examples, root_jail, user_jail):
    for jails, image, cause in (user_jail, TOOLS, "sudo"), (root_jail, "missing", "docker run failed"):
        done = jails.spawn([examples / "jaild-seccomp-profile", "--from-docker", image]).finish()
        assert done[:2] == (1, "") and cause in done.stderr, done
    wait_until(lambda: not docker("ps", "--all", "--quiet"))
    rules = json.loads((examples / "jaild-seccomp.json").read_text())["syscalls"]
    allowed = {name for rule in rules if rule["action"] == "SCMP_ACT_ALLOW" for name in rule["names"]}
    assert "connect" in allowed and not allowed & {"chroot", "mount", "setns", "bpf"}


@pytest.mark.parametrize("uid, hardening", [(0, []), (UID, HARDENING)], ids=["root", "hardened"])
def test_file_rules_need_the_profile_for_them_and_nothing_else(docker, examples, folder, uid, hardening):
    """The volume is the user's own, so only the rules keep anything in it from being read or written."""
    volume = services.new_folder()
    (volume / "work").mkdir()
    (volume / "secret").write_text("secret\n")
    for path in volume, *volume.iterdir():
        os.chown(path, uid, uid)

    def run(profile):
        script = "echo work >built; echo tmp >$TMPDIR/a; cat built $TMPDIR/a ../secret; echo >../outside; echo >.bashrc"
        done = docker.run(JAILD_ALONE, f"--security-opt=seccomp={profile}", f"--user={uid}:{uid}", *hardening,
                          f"--volume={volume}:/volume", "--workdir=/volume/work", TOOLS,
                          "jaild", "run", "--deny-read", "/volume/secret", "--on-deny", "fail", "sh", "-c", script)
        return done, {str(path.relative_to(volume)) for path in volume.rglob("*")} - {"work", "secret"}

    done, made = run(examples / "jaild-seccomp.json")
    assert (done.status, made) == (125, set()) and "jaild-seccomp-profile --confine-files" in done.stderr, done
    (folder / "files.json").write_bytes(
        subprocess.check_output([examples / "jaild-seccomp-profile", "--confine-files", "--from-docker", TOOLS]))
    done, made = run(folder / "files.json")
    assert (done.status, done.stdout, made) == (123, "work\ntmp\n", {"work/built"}), done
    assert "denied writing /volume/outside to sh" in done.stderr and "secret': Permission denied" in done.stderr


def test_a_tcp_health_check_is_unhealthy_until_a_server_inside_listens(docker, jaild_in_container):
    container = docker.start(*jaild_in_container, "--health-cmd=jaild probe localhost:8080", "--health-interval=100ms",
                             "--health-retries=1", "--env=HOLD=1", TOOLS, "jaild", "run", "-p", "0.0.0.0:8080", "--",
                             "sh", "-c", "echo started; entrypoint httpd -f -p 8080")

    def health():
        return docker.inspect(container)["State"]["Health"]

    docker.wait_for_output(container, "started")
    earlier = health()["Log"]
    wait_until(lambda: len([check for check in health()["Log"] if check not in earlier]) >= 2)
    assert health()["Status"] == "unhealthy"
    release(docker, container)
    wait_until(lambda: health()["Status"] == "healthy")
