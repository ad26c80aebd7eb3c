"""Names for clients that ignore proxies: the jail's DNS answers and stand-in addresses."""
import ipaddress
import socket

import pytest

from world.internet import CLUSTER_DNS, DNS, DNS6, HOST, OTHER, PRIVATE, WEB
from world.net import attempt, outcome, read_all, wait_until
from world.routes import by_connect, fetch_by_all, survey
from world.talk import pause

STAND_INS = ipaddress.ip_network("198.18.0.0/15")
KUBERNETES = f"search default.svc.cluster.local svc.cluster.local cluster.local\nnameserver {CLUSTER_DNS}\n" \
             "options ndots:5\n"
transports = pytest.mark.parametrize("transport", ["+notcp", "+tcp"])


def dig(jail, *words, allow=()):
    done = jail.run(["dig", "+tries=1", "+time=20", *words], allow=allow)
    assert (done.status, done.stderr) == (0, ""), done
    return done.stdout


@transports
def test_each_name_has_one_address_of_its_own(jail, dns, transport):
    names = ["example.test", "docs.example.test", "other.test"]
    answers = dig(jail, transport, "+short", "+keepopen", *names, *(name.upper() + "." for name in names),
                  allow=names[:2]).split()
    real, shared, unlisted = answers[:3]
    assert answers[3:] == answers[:3] and real == WEB and shared != unlisted
    assert ipaddress.ip_address(shared) in STAND_INS and ipaddress.ip_address(unlisted) in STAND_INS


@transports
def test_an_allowed_name_that_does_not_exist_is_nxdomain(user_jail, dns, transport):
    assert "status: NXDOMAIN" in dig(user_jail, transport, "missing.test", allow=["missing.test"])
    assert "missing.test" in dns.entries()


@pytest.mark.parametrize("name, rule", [("example.test", "example.test"), ("dual.test", "other.test")],
                         ids=["it has no IPv6 address", "it is unlisted"])
def test_a_name_gets_no_needless_ipv6_stand_in(user_jail, dns, name, rule):
    answer = dig(user_jail, name, "AAAA", allow=[rule])
    assert "status: NOERROR" in answer and "ANSWER: 0" in answer


@transports
def test_no_unlisted_name_reaches_the_resolver(user_jail, dns, transport):
    names = ["secret.other.test", "example.test.other.test", "cdn.test", "ads.cdn.test", "10.2.0.192.in-addr.arpa",
             r"secret\.img\.cdn.test", "example.test"]
    questions = [word for name in names for kind in ("A", "AAAA", "TXT", "SRV", "MX", "PTR", "HTTPS", "NS")
                 for word in (name, kind)]
    user_jail.run(["dig", transport, f"@{DNS}", *questions], allow=["example.test", "*.cdn.test", "192.0.2.8/29"],
                  deny=["ads.cdn.test"])
    assert set(dns.entries()) == {"example.test"}


def test_no_route_looks_up_an_unlisted_name(user_jail, origins, dns, port):
    assert survey(user_jail, ["example.test", "other.test", "missing.test"], port, allow=["example.test"]) == {
        "example.test": WEB, "other.test": "denied", "missing.test": "denied"}
    assert set(dns.entries()) == {"example.test"}


def test_another_nameserver_is_out_of_reach(user_jail, dns):
    for transport in "+notcp", "+tcp":
        assert user_jail.run(["dig", transport, "+tries=1", f"@{CLUSTER_DNS}", "secret.test"]).status != 0
    assert dns.entries() == []


@transports
@pytest.mark.parametrize("name, kind, record", [
    ("example.test", "TXT", '"some text"'), ("_db._tcp.example.test", "SRV", "5432 db.example.test."),
    ("long.example.test", "TXT", "h" * 250)], ids=["TXT", "SRV", "too long for UDP"])
def test_other_records_are_forwarded_for_allowed_names_only(user_jail, dns, transport, name, kind, record):
    refused = user_jail.run(["dig", transport, name, kind], allow=["other.test"])
    assert refused.status == 0 and record not in refused.stdout
    assert refused.stderr == f"jaild: did not look up the {kind} records of {name}; to allow it: --allow {name}:53\n"
    assert dns.entries() == []
    assert record in dig(user_jail, transport, name, kind, allow=["example.test", "*.example.test"])


def test_an_alias_needs_no_rule_for_its_target(user_jail, origins, port):
    assert survey(user_jail, ["alias.test", "other.test"], port, allow=["alias.test"]) == {
        "alias.test": OTHER, "other.test": "denied"}


@pytest.mark.parametrize("text", [f"nameserver {DNS6}\n", f"nameserver {CLUSTER_DNS}\nnameserver {DNS}\n",
                                  f"nameserver 127.0.0.9\nnameserver {DNS}\n", f"nameserver {DNS}\noptions use-vc\n",
                                  f"# note\ndomain corp.test\nnameserver\t{DNS}\noptions edns0 trust-ad rotate",
                                  KUBERNETES], ids=["IPv6", "two", "first is down", "TCP", "domain", "Kubernetes"])
def test_names_work_with_any_resolv_conf(jail, origins, dns, etc, port, text):
    etc("resolv.conf", text)
    assert survey(jail, ["example.test", "other.test"], port, allow=["example.test"]) == {
        "example.test": WEB, "other.test": "denied"}
    assert all(name.startswith("example.test") for name in dns.entries())


@pytest.mark.parametrize("client", ["curl -sS", "go-get"])
@pytest.mark.parametrize("rule", ["example.test", "*.test", "*"])
def test_a_search_list_hides_neither_an_allowed_name_nor_a_denied_one(user_jail, origins, etc, port, request, client,
                                                                      rule):
    if client == "go-get":
        request.getfixturevalue("go_client")
    etc("resolv.conf", KUBERNETES)
    settings = dict(allow=[rule], deny=["other.test"])
    assert user_jail.run(f"{client} http://example.test:$1/", port, **settings) == (0, WEB, "")
    assert f"jaild: denied other.test:{port} to " in user_jail.run(f"{client} http://other.test:$1/", port,
                                                                   **settings).stderr


@pytest.mark.parametrize("name, rule", [("db", "db"), ("db.default", "db.default"),
                                        ("db.default.svc.cluster.local", "*.svc.cluster.local")])
def test_a_service_of_the_cluster_is_found_by_the_search_list(user_jail, origins, etc, port, name, rule):
    etc("resolv.conf", KUBERNETES)
    assert survey(user_jail, [name], port, allow=[rule]) == {name: PRIVATE}
    assert survey(user_jail, [name], port, allow=["example.test"]) == {name: "denied"}


@pytest.mark.parametrize("typed, domain", [("db", "default.svc.cluster.local"), ("db.default", "svc.cluster.local")])
def test_a_rule_may_spell_a_name_as_typed_or_in_full(user_jail, origins, etc, port, typed, domain):
    etc("resolv.conf", f"search {domain}\nnameserver {CLUSTER_DNS}\n")
    for rule in typed, f"{typed}.{domain}":
        assert survey(user_jail, [typed], port, allow=[rule]) == {typed: PRIVATE}
    assert survey(user_jail, [typed], port, allow=["example.test"]) == {typed: "denied"}


@pytest.mark.parametrize("ports", ["", ":1-65000"])
def test_a_short_name_does_not_get_past_a_deny_rule_for_the_full_one(user_jail, origins, etc, port, ports):
    etc("resolv.conf", f"search default.svc.cluster.local\nnameserver {CLUSTER_DNS}\n")
    deny = ["db.default.svc.cluster.local" + ports]
    assert survey(user_jail, ["db"], port, allow=["db"], deny=deny) == {"db": "denied"}
    assert origins[PRIVATE].connections() == 0
    assert survey(user_jail, ["db"], port, allow=["db"]) == {"db": PRIVATE}


def test_the_advice_for_the_machines_own_name_works_on_every_route(user_jail, origins, etc, port):
    etc("hosts", f"127.0.0.1 localhost\n{HOST} world\n")
    assert f"--allow {HOST}:{port}" in user_jail.run(["curl", f"http://world:{port}/"]).stderr
    assert survey(user_jail, ["world"], port, allow=[f"{HOST}:{port}"]) == {"world": HOST}


def test_a_name_in_etc_hosts_is_judged_by_name(user_jail, origins, etc, port):
    etc("hosts", f"127.0.0.1 localhost\n{PRIVATE} database db # compose\n{OTHER} cache\n")
    assert survey(user_jail, ["db", "cache"], port, allow=[f"db:{port}"]) == {"db": PRIVATE, "cache": "denied"}
    assert f"jaild: denied cache:{port} to nc" in user_jail.run(["nc", "-z", "cache", port]).stderr
    assert origins[OTHER].connections() == 0


def test_rewriting_hosts_and_resolv_conf_reaches_a_running_jail_unless_its_command_is_root(
        root_jail, user_jail, origins, etc, port):
    def inside(port, follows):
        def look():
            return by_connect("example.test", port), attempt(port, OTHER), by_connect("cdn.test", port)

        pause(look())
        return wait_until(lambda: by_connect("cdn.test", port) == 502) and look() if follows else look()

    unchanged, changed = (WEB, "EACCES", WEB), (OTHER, "ok", 502)
    jails = [jail.start(inside, port, jail is user_jail, allow=["example.test", "cdn.test"])
             for jail in (root_jail, user_jail)]
    assert [running.hear() for running in jails] == [unchanged] * 2
    etc("hosts", f"{OTHER} example.test\n")
    etc("resolv.conf", "nameserver 127.0.0.9\n")
    for running, expected in zip(jails[::-1], (changed, unchanged)):  # By then root's jail has had the time as well.
        running.resume()
        assert running.result() == expected


def test_a_stand_in_that_was_never_handed_out_leads_nowhere(user_jail, origins, port):
    def inside(port):
        return attempt(port, "198.18.1.1"), attempt(port, "198.19.255.254"), attempt(port, "example.test")

    first, last, named = user_jail.call(inside, port, allow=["*"])
    assert "ok" not in (first, last) and named == "ok"
    assert origins[WEB].connections() == 1


def test_thousands_of_names_do_not_change_what_a_stand_in_means(user_jail, origins, port):
    def inside(port):
        address = socket.gethostbyname("example.test")
        others = {socket.gethostbyname(f"n{number}.test") for number in range(3000)}
        return len(others - {address}), fetch_by_all(address, port)

    assert user_jail.call(inside, port, allow=["example.test"]) == (3000, WEB)


def test_a_malformed_query_costs_only_itself(user_jail, origins, dns, port):
    def inside(port):
        header = bytes.fromhex("0001 0100 0001 0000 0000 0000")
        for query in b"", b"\0", header, header + b"\xc0\x0c\0\1\0\1", header + b"\x3fshort", b"\xff" * 2000:
            with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.create_connection((DNS, 53)) as tcp:
                udp.sendto(query, (DNS, 53))
                outcome(tcp.sendall, len(query).to_bytes(2, "big") + query)
                outcome(tcp.shutdown, socket.SHUT_WR)
                outcome(read_all, tcp)
        return fetch_by_all("example.test", port)

    assert user_jail.call(inside, port, allow=["example.test"]) == WEB
    assert set(dns.entries()) == {"example.test"}
