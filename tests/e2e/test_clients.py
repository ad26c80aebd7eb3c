"""Real clients and real servers, with no proxy settings."""
import pytest

from world import PYTHON
from world.net import attempt, unused_port
from world.services import NGINX_GREETING

URL = "http://localhost:$1/"
CLIENTS = {
    "psql": ("postgres", "psql -h localhost -p $1 -U postgres -Atc 'select 6 * 7'", "42"),
    "pg_isready": ("postgres", "pg_isready -h localhost -p $1 -U postgres", "accepting connections"),
    "redis-cli": ("redis", "redis-cli -h localhost -p $1 ping", "PONG"),
    "curl": ("nginx", f"curl -sS {URL}", NGINX_GREETING),
    "python": ("nginx", f"{PYTHON} -c \"import urllib.request as r; print(r.urlopen('{URL}').read())\"",
               NGINX_GREETING),
    "node": ("nginx", f"node -e \"http.get('{URL}', reply => reply.pipe(process.stdout))\"", NGINX_GREETING),
    "go": ("nginx", f"go-get {URL}", NGINX_GREETING),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_its_server_only_with_a_rule(jail, client, request, go_client):
    service, script, answer = CLIENTS[client]
    port = request.getfixturevalue(service)
    allowed = jail.run(script, port, allow=[f"localhost:{port}"])
    assert (allowed.status, allowed.stderr) == (0, "")
    assert answer in allowed.stdout
    denied = jail.run(script, port)
    assert denied.status != 0 and answer not in denied.stdout
    assert f"jaild: denied localhost:{port} to " in denied.stderr


@pytest.mark.parametrize("check", ["nc -z localhost $1", "nc -z -w 20 localhost $1",
                                   "pg_isready -h localhost -p $1 -U postgres"])
def test_a_health_check_never_calls_a_dead_service_up(jail, postgres, port, check):
    assert jail.run(check, postgres, allow=["localhost"]).status == 0
    assert jail.run(check, port, allow=["localhost"]).status != 0


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("check", ["nc -z localhost $1", ": </dev/tcp/localhost/$1"])
def test_localhost_reaches_a_service_in_one_family(jail, serve, host, check):
    server = serve(host)
    assert jail.run(check, server.port, allow=[server.rule]).status == 0
    assert server.connections() == 1


def test_the_first_connect_works_in_500_runs_out_of_500(user_jail, echo):
    script = 'for _ in {1..500}; do jaild run --allow localhost:$1 -- nc -z 127.0.0.1 $1; echo $?; done'
    assert user_jail.spawn(["bash", "-c", script, "bash", str(echo.port)]).finish() == (0, "0\n" * 500, "")
    assert echo.connections() == 500


def test_a_rule_for_one_service_opens_no_other(jail, postgres, redis, nginx):
    def inside(ports):
        return [attempt(port) for port in ports]

    ports = [postgres, redis, nginx, unused_port()]
    assert jail.call(inside, ports, allow=[f"localhost:{redis}"]) == ["EACCES", "ok", "EACCES", "ECONNREFUSED"]
