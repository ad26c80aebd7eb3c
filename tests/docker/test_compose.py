"""The recipes for compose services, and the example compose file."""
import json
import subprocess
import urllib.request

from world.docker import blocks_of
from world.docker_images import POSTGRES, POSTGRES_READY, REDIS, TOOLS, release
from world.net import wait_until

FROM_HOST, FROM_CONTAINER = blocks_of("recipes.md", "Compose services")
QUERY = "psql -h {} -U postgres -Atc 'select 6 * 7'"


def compose_in(folder):
    def compose(*args):
        return subprocess.run(["env", "POSTGRES_PASSWORD=unused", "docker-compose", "--project-name=example", *args],
                              cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return compose


def write_tests(folder, script):
    (folder / "run-tests").write_text(f"#!/bin/sh -e\n{script}\n")
    (folder / "run-tests").chmod(0o755)


def start_services(folder, **services):
    (folder / "compose.yaml").write_text(json.dumps({"services": services}))
    compose_in(folder)("up", "--detach")
    return [compose_in(folder)("ps", "--quiet", name) for name in services]


def test_the_recipe_waits_for_a_database_that_is_still_starting(docker, user_jail, folder):
    db, _ = start_services(folder, db={"image": POSTGRES, "ports": ["5432:5432"], "environment": ["HOLD=1"]},
                           cache={"image": REDIS, "ports": ["6379:6379"]})
    write_tests(folder, QUERY.format("localhost") + "; redis-cli ping")
    log = folder / "log"
    running = user_jail.spawn(["sh", "-ec", FROM_HOST.replace("jaild run", f"jaild run --log {log}")], cwd=folder)
    wait_until(lambda: running.poll() is not None or log.exists() and log.read_text().count("5432") >= 6)
    release(docker, db)
    assert running.finish() == (0, "up\nup\n42\nPONG\n", "")
    denied = user_jail.spawn(["sh", "-ec", FROM_HOST.replace("--allow localhost:6379", "")], cwd=folder).finish()
    assert denied[:2] == (123, "up\ndenied\n")


def test_the_recipe_reaches_a_service_by_name_from_a_container(docker, folder, jaild_in_container):
    [db] = start_services(folder, db={"image": POSTGRES})
    docker.wait_for_output(db, POSTGRES_READY)
    write_tests(folder, QUERY.format("db"))
    container = [*jaild_in_container, "--network=example_default", f"--volume={folder}:/src", "--workdir=/src", TOOLS]
    denied = docker.run(*container, "sh", "-ec", FROM_CONTAINER.replace("--allow db:5432", ""))
    assert denied.status != 0 and "--allow db:5432" in denied.stderr
    assert "connection received" not in docker.output(db)
    assert docker.run(*container, "sh", "-ec", FROM_CONTAINER) == (0, "42\n", "")


def test_the_example_file_serves_its_port_and_reaches_only_its_database(docker, examples):
    compose = compose_in(examples)
    compose("up", "--detach", "--build")
    docker.wait_for_output(compose("ps", "--quiet", "db"), POSTGRES_READY)
    subprocess.run(["jaild", "probe", "--wait", "60", "127.0.0.1:8000"], check=True)

    def page():
        try:
            return urllib.request.urlopen("http://127.0.0.1:8000/").read()
        except OSError:
            return None

    assert b"Directory listing" in wait_until(page)
    script = QUERY.format("db") + "; jaild probe app:8000; true"
    assert compose("run", "-T", "app", "sh", "-c", script).split() == ["42", "denied"]
