"""The package's programs where dpkg has put them. The other tests run a copy of its binary."""
import json
import subprocess

INSTALLED = {"PATH": "/usr/bin"}


def test_doctor_passes(user_jail):
    done = user_jail.spawn(["jaild", "doctor"], env=INSTALLED).finish()
    assert done.status == 0, done


def test_the_ci_wrapper_allows_one_port_and_fails_on_another(user_jail, serve):
    def step(server):
        running = user_jail.spawn(["jaild-shell", "--allow", up.rule], env=INSTALLED)
        return running.finish(f"nc -z localhost {server.port}".encode()).status

    up, denied = serve(), serve()
    assert (step(up), step(denied)) == (0, 123)
    assert (up.connections(), denied.connections()) == (1, 0)


def test_the_seccomp_script_adds_to_a_profile(user_jail, folder):
    (folder / "profile").write_text('{"defaultAction": "SCMP_ACT_ERRNO", "syscalls": []}')
    done = user_jail.spawn(["jaild-seccomp-profile", folder / "profile"], env=INSTALLED).finish()
    assert "pidfd_getfd" in {name for rule in json.loads(done.stdout)["syscalls"] for name in rule["names"]}, done


def test_the_package_has_the_page_on_file_rules():
    files = subprocess.check_output(["dpkg-query", "--listfiles", "jaild"], text=True).split()
    assert "/usr/share/man/man7/jaild-files.7.gz" in files
