"""A jail on the host, and the ports that Docker publishes there."""
from world import JAILD
from world.docker_images import POSTGRES, release


def test_a_published_port_is_reached_with_a_rule_and_denied_without(docker, postgres_container, jail):
    port = docker.host_port(postgres_container, 5432)
    query = f"psql -h localhost -p {port} -U postgres -Atc 'select 6 * 7'"
    assert jail.run([JAILD, "probe", f"localhost:{port}"])[:2] == (123, "denied\n")
    assert f"--allow localhost:{port}" in jail.run(query).stderr
    assert "connection received" not in docker.output(postgres_container)
    assert jail.run(query, allow=[f"localhost:{port}"]) == (0, "42\n", "")
    docker.wait_for_output(postgres_container, "connection received")


def test_a_port_whose_server_is_still_starting_is_down_under_wait(docker, user_jail):
    container = docker.start("--publish=5432", "--env=HOLD=1", POSTGRES)
    rule = f"localhost:{docker.host_port(container, 5432)}"

    def probe(*words):
        return user_jail.run([JAILD, "probe", *words, rule], allow=[rule]).stdout

    assert probe() == ("up\n" if docker.has_proxy else "down\n")
    assert probe("--wait", 1) == "down\n"
    release(docker, container)
    assert probe("--wait", 60) == "up\n"
