import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

import world
from world import repositories, services, sites
from world import shop as shops
from world.agents import StandIn
from world.claude import Claude
from world.dns import Nameserver
from world.echo import Echo
from world.init import mount
from world.internet import DNS, HOST, OTHER, PRIVATE, WEB, WEB6, Internet
from world.jail import Jails
from world.named import Named
from world.net import full_listener, listen, unused_port
from world.origin import Origin
from world.terminal import Terminal
from world.tmux import ClaudeInTmux
from world.toolchains import Toolchains, installed

TEST_DEADLINE = 300  # Seconds. It only turns a hang into a failure, even for a test that shares its core with others.


def pytest_configure():
    try:
        world.require()
    except SystemExit as refusal:
        raise pytest.UsageError(str(refusal))


def fail_if_skipped(report):
    if report.skipped or hasattr(report, "wasxfail"):
        vars(report).pop("wasxfail", None)
        report.outcome = "failed"
        report.longrepr = f"a skip or an expected failure counts as a failure: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


@pytest.fixture(autouse=True)
def deadline():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"no end after {TEST_DEADLINE} s"))
    signal.alarm(TEST_DEADLINE)
    yield
    signal.alarm(0)


@pytest.fixture
def keep():
    """keep(thing) returns the thing, and closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture(params=["root", world.USER])
def jail(request, keep):
    """Runs the test twice: as root and as the ordinary user."""
    return keep(Jails(request.param))


@pytest.fixture
def root_jail(keep):
    return keep(Jails("root"))


@pytest.fixture
def user_jail(keep):
    return keep(Jails(world.USER))


@pytest.fixture
def named(jail, keep):
    """named(allow=..., options=...) starts a named jail. It runs the test twice, as `jail` does."""
    return lambda **settings: keep(Named(jail, **settings))


@pytest.fixture
def terminal(jail, keep):
    """terminal(argv) runs a program on a new pseudo-terminal."""
    return lambda argv: keep(Terminal(jail, argv))


@pytest.fixture
def folder():
    """An empty folder that both users can write to."""
    return services.new_folder()


@pytest.fixture
def agent(user_jail):
    return StandIn(user_jail)


@pytest.fixture
def claude(user_jail, keep):
    return Claude(user_jail, keep)


@pytest.fixture
def claude_in_tmux(user_jail, keep):
    return ClaudeInTmux(user_jail, keep)


@pytest.fixture
def managed():
    """The folder /etc/claude-code, in an /etc that only this test has."""
    real, own = services.new_folder(), services.new_folder()
    mount("--rbind", "/etc", real)
    for entry in Path("/etc").iterdir():
        if entry.name != "claude-code":
            (own / entry.name).symlink_to(entry.readlink() if entry.is_symlink() else real / entry.name)
    (own / "claude-code").mkdir()
    mount("--bind", own, "/etc")
    yield own / "claude-code"
    for place in "/etc", real:
        subprocess.run(["umount", "--no-mtab", "--lazy", place], check=True)


@pytest.fixture
def port():
    """A port on which nothing listens."""
    return unused_port()


@pytest.fixture
def serve(keep):
    """serve(host, port) starts an echo server on the host."""
    return lambda host="127.0.0.1", port=None: keep(Echo(unused_port() if port is None else port, host))


@pytest.fixture
def echo(serve):
    return serve()


@pytest.fixture
def listener(keep, port):
    """A bare listener on `port`, for a test that plays the server itself."""
    return keep(listen(port))


@pytest.fixture
def stuck(keep, port):
    """A listener on `port` whose backlog is full."""
    return keep(full_listener(port))


@pytest.fixture(scope="session")
def postgres():
    with services.postgres() as port:
        yield port


@pytest.fixture(scope="session")
def redis():
    with services.redis() as port:
        yield port


@pytest.fixture(scope="session")
def nginx():
    with services.nginx() as port:
        yield port


@pytest.fixture(scope="session")
def go_client():
    """Puts go-get on PATH."""
    source = Path(__file__).with_name("clients") / "get.go"
    subprocess.run(["go", "build", "-o", world.BIN + "/go-get", source], check=True)


@pytest.fixture
def etc():
    """etc(name, text) rewrites the world's /etc/hosts, /etc/resolv.conf or /etc/passwd for this test."""
    before = {name: Path(world.HOME, "etc", name).read_text() for name in ("hosts", "resolv.conf", "passwd")}

    def rewrite(name, text):
        Path(world.HOME, "etc", name).write_text(text)

    yield rewrite
    for name, text in before.items():
        rewrite(name, text)


@pytest.fixture(scope="session")
def internet():
    with contextlib.closing(Internet()) as made:
        yield made


@pytest.fixture(scope="session")
def dnsmasq(internet):
    with internet.hosting(sites.dnsmasq()) as journal:
        yield journal


@pytest.fixture
def dns(dnsmasq, etc):
    """Makes the internet's DNS server the host's. dns.entries() lists the names asked for during this test."""
    etc("resolv.conf", f"nameserver {DNS}\n")
    dnsmasq.clear()
    return dnsmasq


@pytest.fixture
def origins(internet, dns, keep, port):
    """{address: Origin}, all on `port`: in the internet, on the host's loopback and on the host's own address."""
    with internet.entered():
        far = {host: keep(Origin(port, host)) for host in (WEB, WEB6, OTHER, PRIVATE)}
    return {**far, **{host: keep(Origin(port, host)) for host in ("127.0.0.1", "::1", HOST)}}


@pytest.fixture
def far_echo(internet, dns, serve):
    """An echo server at example.test."""
    with internet.entered():
        return serve(WEB)


@pytest.fixture(scope="session")
def site():
    """The folder with the internet's keys and files. Its CA replaces those that the machine trusts."""
    folder = services.new_folder()
    sites.make_certificates(folder)
    repositories.publish(folder)
    mount("--bind", folder / "ca.pem", "/etc/ssl/certs/ca-certificates.crt")
    # Behind some company proxies, Python adds their CA to a bundle that lacks it. In a jail that would be a denial.
    subprocess.run([world.PYTHON, "-c", ""], check=True)
    return folder


@pytest.fixture(scope="session")
def far_nginx(internet, site):
    with internet.hosting(sites.nginx(site)) as journal:
        yield journal


@pytest.fixture(scope="session")
def far_sshd(internet, site):
    with internet.hosting(sites.sshd(site)) as journal:
        yield journal


@pytest.fixture(scope="session")
def ssh_agent(site, far_sshd):
    with installed(site) as socket:
        yield socket


@pytest.fixture
def toolchains(site, ssh_agent, dns, far_nginx, postgres, etc):
    """toolchains(desk) sets up a developer's tools and their projects at a Desk, such as `claude` or `agent`."""
    def set_up(desk):
        # Java and ssh ignore HOME, and go by the user's account.
        etc("passwd", Path("/etc/passwd").read_text().replace(f":{world.SCRATCH}:", f":{desk.home}:"))
        return Toolchains(desk, site, ssh_agent)

    return set_up


@pytest.fixture(scope="session")
def far_postgres(internet):
    with internet.hosting(sites.postgres()) as journal:
        yield journal


@pytest.fixture(scope="session")
def tinyproxy(internet):
    with internet.hosting(sites.tinyproxy()) as journal:
        yield journal


@pytest.fixture
def company(tinyproxy, dns):
    """company.entries() lists what the company proxy was asked during this test."""
    tinyproxy.clear()
    return tinyproxy


@pytest.fixture
def token():
    """A token that the shop accepts, and that no other test has."""
    return shops.new_token()


@pytest.fixture(scope="session")
def shop_folder(site):
    return shops.furnish(site)


@pytest.fixture(scope="session")
def far_shop(internet, site, shop_folder):
    with internet.hosting(shops.far(shop_folder, site)) as server:
        yield server


@pytest.fixture
def shop(far_shop, etc, keep):
    """The servers of world/shop.py, and a resolver for them. shop.requests() lists what this test has asked."""
    keep(Nameserver(shops.addresses_of))
    etc("hosts", Path("/etc/hosts").read_text() + shops.FOR_THE_PROXY)
    far_shop.requests()
    return far_shop


@pytest.fixture
def local_shop(site, shop_folder):
    """The same on localhost, at local_shop.ports["http"] and ["https"]."""
    with shops.local(shop_folder, site, unused_port(), unused_port(), unused_port()) as server:
        yield server
