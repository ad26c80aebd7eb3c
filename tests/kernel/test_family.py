"""What must work with and without IPv6 in the kernel. The world's internet needs IPv6, so these do without it."""
import socket
from pathlib import Path

import pytest

from world import services
from world.net import attempt, dial, exchange, listen, outcome, unused_port
from world.origin import Origin
from world.routes import survey
from world.talk import pause

HAS_IPV6 = "ipv6.disable=1" not in Path("/proc/cmdline").read_text().split()


@pytest.fixture
def local_dns():
    """The world's resolver, for which every name under .test is 127.0.0.1."""
    command = ["dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--no-resolv", "--no-hosts",
               "--local=/#/", "--address=/test/127.0.0.1"]
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
    with services.running(command, services.new_folder(), lambda: attempt(53) == "ok"):
        yield


def test_doctor_and_the_jail_agree_with_the_kernel_about_ipv6(user_jail):
    def inside():
        return outcome(socket.socket, socket.AF_INET6)

    doctor = user_jail.spawn(["jaild", "doctor"]).finish()
    assert doctor.status == 0 and ["IPv6:", "yes" if HAS_IPV6 else "no"] in map(str.split, doctor.stdout.splitlines())
    assert user_jail.call(inside) == ("ok" if HAS_IPV6 else "EAFNOSUPPORT")


def test_a_name_is_judged_on_every_route(user_jail, local_dns, keep, port):
    keep(Origin(port, "127.0.0.1"))
    assert survey(user_jail, ["example.test", "other.test"], port, allow=["example.test", f"localhost:{port}"]) == {
        "example.test": "127.0.0.1", "other.test": "denied"}


def test_a_published_port_reaches_a_server_inside(user_jail, port):
    def inside(port):
        server = listen(port)
        pause()
        return exchange(server.accept()[0], "from inside")

    inner = unused_port()
    running = user_jail.start(inside, inner, options=["--publish", f"{port}:{inner}"])
    running.hear()
    running.resume()
    assert exchange(dial(port), "from the host") == "from inside"
    assert running.result() == "from the host"


def test_direct_hands_over_an_allowed_connection_and_no_other(user_jail, serve):
    def inside(up, denied):
        return exchange(dial(up), "direct"), attempt(denied)

    up, denied = serve(), serve()
    assert user_jail.call(inside, up.port, denied.port, allow=[up.rule], options=["--direct"]) == ("direct", "EACCES")
    assert denied.connections() == 0
