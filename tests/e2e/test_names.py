"""An allowed name gets its real answer, and an address then stands for that one name."""
import ctypes
import ipaddress
import json
import os
import resource
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from world import HOSTNAME, UID, USER
from world.dns import A, AAAA, NOERROR, Nameserver, look_up, to_nameserver
from world.init import mount
from world.internet import CLUSTER_DNS, DNS, HOST, OTHER, PRIVATE, PROXY, WEB, WEB6
from world.net import attempt, unused_port, wait_until
from world.origin import Origin
from world.remote import python
from world.routes import by_connect, fetch, fetch_by_all, survey
from world.sites import PROXY_PASSWORD, PROXY_PORT, PROXY_USER
from world.talk import pause

SERVICE = "_db._tcp.example.test"
CLUSTER = "search default.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n"


def resolve(name, family=0):
    """The name's addresses, sorted, with "stand-in" for each of the jail's own; None if the name has none."""
    own = [ipaddress.ip_network("198.18.0.0/15"), ipaddress.ip_network("fd6a:6169:6c64::/48")]
    try:
        found = [row[4][0] for row in socket.getaddrinfo(name, None, family, socket.SOCK_STREAM)]
    except socket.gaierror:
        return None
    return sorted("stand-in" if any(ipaddress.ip_address(each) in network for network in own) else each
                  for each in found)


def resolve_and_fetch(names, port):
    return [(resolve(name), fetch_by_all(name, port)) for name in names]


def outside(jail, function, *args):
    return jail.spawn(python(function, *args)).result()


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def mock(keep):
    """mock({name: addresses}) starts the host's resolver. Every other name exists, and has no address."""
    def start(table, host="127.0.0.1"):
        return keep(Nameserver(lambda name, kind: [each for each in table.get(name, [])
                                                   if kind == (AAAA if ":" in each else A)], host))

    return start


def test_an_allowed_name_has_the_addresses_and_canonical_name_that_it_has_outside(user_jail, dns):
    def describe(name):
        rows = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME)
        return rows[0][3], sorted(row[4][0] for row in rows)

    for name, expected in {"dual.test": ("dual.test", [WEB, WEB6]), "pair.test": ("pair.test", [WEB, OTHER]),
                           "alias.test": ("other.test", [OTHER])}.items():
        assert user_jail.call(describe, name, allow=[name]) == outside(user_jail, describe, name) == expected


def test_a_guard_against_request_forgery_tells_a_public_name_from_a_private_one(user_jail, origins, port):
    def guarded_fetch(names, port):
        # Python counts the ranges for documentation as private. In the test world they play the public internet.
        def is_public(address):
            return address.is_global or address in ipaddress.ip_network("192.0.2.0/24")

        addresses = map(socket.gethostbyname, names)
        return [fetch("socket", each, port) if is_public(ipaddress.ip_address(each)) else f"blocked {each}"
                for each in addresses]

    names = ["example.test", "intranet.test"]
    assert user_jail.call(guarded_fetch, names, port, allow=names) == [WEB, f"blocked {PRIVATE}"]


@pytest.mark.parametrize("flag, address", [("-4", WEB), ("-6", WEB6)])
def test_curl_gets_the_address_family_that_it_asks_for(jail, origins, port, flag, address):
    assert jail.run(["curl", "-sS", flag, "-w", " %{remote_ip}", f"http://dual.test:{port}/"],
                    allow=["dual.test"]) == (0, f"{address} {address}", "")


def test_a_name_whose_ipv6_address_is_held_gets_an_ipv6_stand_in(user_jail, origins, port):
    def inside(port):
        held = resolve("dual.test", socket.AF_INET6)
        stand_in = socket.getaddrinfo("six.test", None, socket.AF_INET6)[0][4][0]
        return held, resolve("six.test"), fetch_by_all(stand_in, port), attempt(port, WEB6)

    assert user_jail.call(inside, port, allow=["dual.test:1", "six.test"]) == ([WEB6], ["stand-in"], WEB6, "EACCES")


def test_an_address_stands_for_its_name_once_that_is_looked_up(user_jail, origins, port, folder):
    def inside(port):
        return fetch_by_all(WEB, port), resolve("example.test"), fetch_by_all(WEB, port), attempt(port + 1, WEB)

    assert user_jail.call(inside, port, allow=[f"example.test:{port}"], options=["--log", folder / "log"]) == (
        "denied", [WEB], WEB, "EACCES")
    assert [(event["verdict"], event["host"]) for event in logged(folder / "log")] == (
        [("deny", WEB)] * 4 + [("allow", "example.test")] * 4 + [("deny", "example.test")])


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
def test_names_on_one_address_each_keep_their_own_ports_and_deny_rules(user_jail, far_echo, internet, serve, order):
    def inside(names, ports):
        addresses = {name: socket.gethostbyname(name) for name in names}
        return (list(addresses.values()).count(WEB),
                {name: [attempt(port, address) for port in ports] for name, address in addresses.items()})

    with internet.entered():
        first, second = far_echo, serve(WEB)
    expected = {"example.test": ["ok", "EACCES"], "docs.example.test": ["EACCES", "ok"],
                "ads.cdn.test": ["EACCES", "EACCES"], "img.cdn.test": ["EACCES", "ok"]}
    assert user_jail.call(inside, list(expected)[::order], [first.port, second.port],
                          allow=[f"example.test:{first.port}", f"docs.example.test:{second.port}", "*.cdn.test"],
                          deny=["ads.cdn.test", f"img.cdn.test:{first.port}"]) == (1, expected)
    assert (first.connections(), second.connections()) == (1, 2)


@pytest.mark.parametrize("allow, deny, expected", [
    ("example.test", f"{WEB}:1", WEB), ("example.test", f"{WEB}:{{port}}", "denied"),
    ("pair.test", f"{WEB}:{{port}}", "denied"), ("*", "192.0.2.8/29:{port}", "denied"),
    (f"example.test:1 {WEB}:{{port}}", "other.test", WEB), (f"example.test {WEB}", "example.test:{port}", "denied")])
def test_rules_for_an_address_still_count_when_it_stands_for_a_name(user_jail, origins, port, allow, deny, expected):
    def inside(name, port):
        return WEB in resolve(name), fetch_by_all(WEB, port)

    name = "pair.test" if allow == "pair.test" else "example.test"
    assert user_jail.call(inside, name, port, allow=allow.format(port=port).split(), deny=[deny.format(port=port)]) == (
        True, expected)
    assert (origins[WEB].connections(), origins[OTHER].connections()) == (4 * (expected == WEB), 0)


def test_the_target_of_an_alias_gains_no_rule(user_jail, origins, dns, port):
    assert user_jail.call(resolve_and_fetch, ["alias.test", "other.test"], port, allow=["alias.test"]) == [
        ([OTHER], OTHER), (["stand-in"], "denied")]
    assert set(dns.entries()) == {"alias.test"}


def test_an_unlisted_name_and_one_whose_address_is_held_get_stand_ins(user_jail, origins, port):
    names = ["intranet.test", "example.test", "cdn.test", "pair.test"]
    unlisted, holder, held, half_held = user_jail.call(resolve_and_fetch, names, port, allow=names[1:])
    assert (unlisted, holder, held) == ((["stand-in"], "denied"), ([WEB], WEB), (["stand-in"], WEB))
    assert half_held[0] == [OTHER]


@pytest.mark.parametrize("address, allow, deny", [
    (OTHER, "*.test", OTHER), ("64:ff9b::c000:20b", "*.test", OTHER), (PRIVATE, "*", "other.test"),
    ("127.0.0.1", "*.test", "other.test"), (HOST, "*.test", "other.test")],
    ids=["denied", "denied behind NAT64", "private", "loopback", "the host's"])
def test_an_address_that_would_be_refused_is_not_shown(user_jail, origins, etc, mock, port, address, allow, deny):
    etc("resolv.conf", "nameserver 127.0.0.1\n")
    mock({"refused.test": [address], "mixed.test": [address, WEB, WEB6]})
    assert user_jail.call(resolve_and_fetch, ["refused.test"], port, allow=[allow], deny=[deny]) == [
        (["stand-in"], "denied")]
    assert user_jail.call(resolve_and_fetch, ["mixed.test"], port, allow=[allow], deny=[deny])[0][0] == [WEB, WEB6]
    assert [origins[each].connections() for each in (OTHER, PRIVATE, "127.0.0.1", HOST)] == [0] * 4


@pytest.mark.parametrize("address", ["198.18.0.1", "198.18.0.2", "198.18.1.1", "fd6a:6169:6c64::1", DNS],
                         ids=["its own", "the proxy's", "a stand-in", "its own in IPv6", "a nameserver's"])
def test_an_address_that_means_something_else_in_the_jail_is_not_shown(user_jail, etc, mock, address):
    def inside():
        socket.gethostbyname("unlisted.test")  # It takes the first stand-in.
        return resolve("odd.test"), socket.getaddrinfo("odd.test", None)[0][4][0]

    etc("resolv.conf", f"nameserver 127.0.0.1\nnameserver {DNS}\n")
    mock({"odd.test": [address]})
    kinds, shown = user_jail.call(inside, allow=["odd.test"])
    assert kinds == ["stand-in"] and shown != address


def test_behind_an_upstream_proxy_only_a_name_that_bypasses_it_gets_its_address(user_jail, origins, company, port):
    proxy = f"http://{PROXY_USER}:{PROXY_PASSWORD}@{PROXY}:{PROXY_PORT}"
    names = ["example.test", "other.test"]
    assert user_jail.call(resolve_and_fetch, names, port, allow=names, options=["--upstream-proxy", proxy],
                          env={"no_proxy": "other.test"}) == [(["stand-in"], WEB), ([OTHER], OTHER)]
    assert len(company.entries()) == 4


@pytest.fixture
def as_container(etc, mock):
    """The hostname has the host's address, and so has the name app.test. scaled.test has a second one."""
    etc("hosts", f"127.0.0.1 localhost\n{HOST} {HOSTNAME}\n")
    etc("resolv.conf", "nameserver 127.0.0.1\n")
    mock({"app.test": [HOST], "scaled.test": [HOST, WEB]})


def test_the_machines_other_name_stays_inside_and_gets_nothing_of_an_upstream_proxy(
        user_jail, origins, company, as_container, port):
    def inside(port):
        own = Origin(port, "0.0.0.0")
        return fetch_by_all("app.test", port), own.targets(), [each.headers["Proxy-Authorization"]
                                                               for each in own.requests]

    proxy = f"http://{PROXY_USER}:{PROXY_PASSWORD}@{PROXY}:{PROXY_PORT}"
    assert user_jail.call(inside, port, allow=["app.test"], options=["--upstream-proxy", proxy]) == (
        "0.0.0.0", ["/"] * 4, [None] * 4)
    assert (company.entries(), origins[HOST].connections()) == ([], 0)


def test_the_proxies_reach_a_name_of_the_machine_at_its_other_addresses(user_jail, origins, as_container, port):
    def inside(port):
        return [fetch(route, "scaled.test", port) for route in ("connect", "http", "socks")]

    assert user_jail.call(inside, port, allow=["scaled.test"]) == [WEB] * 3
    assert origins[HOST].connections() == 0


def test_a_lookup_does_not_take_an_address_from_its_other_names_in_etc_hosts(user_jail, origins, etc, port):
    def inside(port):
        answer = look_up(to_nameserver(), "web")[1]  # As a client does that reads no /etc/hosts.
        return attempt(port, answer), attempt(port, "db")

    etc("resolv.conf", "nameserver 127.0.0.1\n")
    etc("hosts", f"{WEB} web db\n")
    assert user_jail.call(inside, port, allow=["web:1", "db"]) == ("EACCES", "ok")
    assert user_jail.call(inside, port, allow=["web"], deny=["db"]) == ("ok", "EACCES")


def test_a_short_name_is_found_beyond_a_domain_in_which_it_has_no_address(user_jail, origins, etc, mock, port):
    etc("resolv.conf", "nameserver 127.0.0.1\nsearch first.test second.test\n")
    mock({"db.second.test": [WEB], "cache.first.test": [OTHER], "cache.second.test": [WEB6]})
    assert user_jail.call(resolve_and_fetch, ["db", "cache"], port, allow=["db", "cache"]) == [
        ([WEB], WEB), ([OTHER], OTHER)]
    assert [outside(user_jail, resolve, name) for name in ("db", "cache")] == [[WEB], [OTHER]]


def names_of(addresses):
    return [socket.getnameinfo((address, 0), 0)[0] for address in addresses]


@pytest.mark.parametrize("rules", [["dual.test", "alias.test"], ["*"]])
def test_reverse_lookups_are_answered_from_memory_only(user_jail, dns, rules):
    def inside():
        before = names_of([WEB, WEB6, OTHER])
        resolve("dual.test"), resolve("alias.test")
        return before, names_of([WEB, WEB6, OTHER, PRIVATE, socket.gethostbyname("denied.test")])

    assert outside(user_jail, names_of, [PRIVATE]) != [PRIVATE]
    dns.clear()
    assert user_jail.call(inside, allow=rules, deny=["denied.test"]) == (
        [WEB, WEB6, OTHER], ["dual.test", "dual.test", "other.test", PRIVATE, "denied.test"])
    assert set(dns.entries()) == {"dual.test", "alias.test"}


@pytest.fixture
def own_etc(origins, folder):
    """A small /etc for this test, in which files can be renamed and linked. The world's own are mount points."""
    os.chown(folder, 0, 0)
    for name in "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf":
        shutil.copyfile(f"/etc/{name}", folder / name)
    mount("--bind", folder, "/etc")
    yield Path("/etc")
    subprocess.run(["umount", "--no-mtab", "--lazy", "/etc"], check=True)


def rewrite(path, text):
    path.write_text(text)


def rename_over(path, text):
    path.with_name("new").write_text(text)
    path.with_name("new").rename(path)


def remove_and_create(path, text):
    path.unlink()
    path.write_text(text)


def link_elsewhere(path, text):
    """Leads through a link to a folder, as well."""
    target = path.with_name(f"version-{unused_port()}")
    target.mkdir()
    (target / "file").write_text(text)
    target.with_suffix(".link").symlink_to(target)
    path.with_name("new").symlink_to(f"../etc/{target.name}.link/file")
    path.with_name("new").rename(path)


def watch_names(port):
    """Reads "NAME PAGE" or "NAME" from each line. Waits until the name leads to that page, and tells where it leads."""
    for name, *page in map(str.split, iter(input, "")):
        wait_until(lambda: not page or by_connect(name, port) == page[0])
        print(repr(by_connect(name, port)), flush=True)


def leads_to(running, name, awaited=""):
    running.stdin.write(f"{name} {awaited}\n".encode())
    return running.hear()


@pytest.mark.parametrize("change", [rewrite, rename_over, remove_and_create, link_elsewhere])
@pytest.mark.parametrize("file", ["hosts", "resolv.conf"])
def test_a_file_is_followed_however_it_is_changed(user_jail, own_etc, mock, port, file, change):
    mock({"example.test": [OTHER]}, "127.0.0.8")
    mock({"example.test": [PRIVATE]}, "127.0.0.9")
    running = user_jail.start(watch_names, port, allow=["example.test"])
    assert leads_to(running, "example.test") == WEB
    steps = [(change, OTHER, "127.0.0.8"), (change, PRIVATE, "127.0.0.9"), (rewrite, OTHER, "127.0.0.8")]
    for step, address, nameserver in steps:
        step(own_etc / file, f"{address} example.test\n" if file == "hosts" else f"nameserver {nameserver}\n")
        assert leads_to(running, "example.test", address) == address


def test_a_jail_that_joins_a_vpn_uses_its_nameserver_and_search_list(root_jail, origins, dns, etc, mock, port):
    def inside(port):
        pause(resolve("db"))
        wait_until(lambda: by_connect("db", port) == PRIVATE)
        return wait_until(lambda: resolve("db")), fetch_by_all("db", port), fetch_by_all("other.test", port)

    etc("resolv.conf", "nameserver 127.0.0.1\n")
    mock({})
    running = root_jail.start(inside, port, allow=["db"], options=["--user", USER])
    assert running.hear() is None
    etc("resolv.conf", f"nameserver {CLUSTER_DNS}\nsearch default.svc.cluster.local\n")
    running.resume()
    assert running.result() == ([PRIVATE], PRIVATE, "denied")
    assert set(dns.entries()) == {"db.default.svc.cluster.local"}


def test_a_new_line_in_hosts_counts_for_an_address_that_a_name_holds(user_jail, origins, etc, port):
    def inside(port):
        pause((resolve("example.test"), resolve("other.test")))
        wait_until(lambda: by_connect("added.test", port) == WEB)
        return attempt(port, "added.test"), attempt(port, "banned.test")

    running = user_jail.start(inside, port, allow=["example.test:1", "added.test", "other.test"], deny=["banned.test"])
    assert running.hear() == ([WEB], [OTHER])
    etc("hosts", f"{WEB} added.test\n{OTHER} banned.test\n")
    running.resume()
    assert running.result() == ("ok", "EACCES")


@pytest.mark.parametrize("part, owner, mode", [
    ("real/inner/file", UID, 0o444), ("real/inner/file", 0, 0o664), ("real/inner/file", 0, 0o646),
    ("real/inner", UID, 0o555), ("real/inner", 0, 0o775), ("real", 0, 0o1777), ("links", UID, 0o755)],
    ids=["its owner", "group may write", "all may write", "owner of its folder", "group may write its folder",
         "all may write a folder above", "owner of a link's folder"])
@pytest.mark.parametrize("file", ["hosts", "resolv.conf"])
def test_a_file_that_the_command_could_change_is_not_followed(user_jail, own_etc, mock, port, file, part, owner, mode):
    for name in "links", "real", "real/inner":
        (own_etc / name).mkdir()
    (own_etc / "links/link").symlink_to("../real")
    (own_etc / file).rename(own_etc / "real/inner/file")
    (own_etc / file).symlink_to("links/link/inner/file")
    os.chown(own_etc / part, owner, UID)
    (own_etc / part).chmod(mode)
    servers = {OTHER: "127.0.0.8", PRIVATE: "127.0.0.9"}
    for address, host in servers.items():
        mock({"example.test": [WEB if file == "hosts" else OTHER], "witness.test": [address]}, host)

    running = user_jail.start(watch_names, port, allow=["*.test"])
    assert leads_to(running, "example.test") == WEB
    rewrite(own_etc / file, f"{OTHER} example.test\n" if file == "hosts" else "nameserver 127.0.0.8\n")
    # The other file is followed. Once two later changes to it have arrived, this one would have too.
    for address, host in servers.items():
        if file == "hosts":
            rename_over(own_etc / "resolv.conf", f"nameserver {host}\n")
        else:
            rename_over(own_etc / "hosts", f"{address} witness.test\n")
        assert leads_to(running, "witness.test", address) == address
    assert leads_to(running, "example.test") == WEB
    assert survey(user_jail, ["example.test"], port, allow=["*.test"]) == {"example.test": OTHER}  # A new jail sees it.


def test_1000_lookups_at_once_all_succeed_with_no_more_queries_than_outside(user_jail, keep):
    def look_up_all(count):
        def one(number):
            start.wait()
            found[number] = resolve(f"n{number}.many.test")

        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * count, 2 * count))
        start, found = threading.Barrier(count), [None] * count
        threads = [threading.Thread(target=one, args=[number]) for number in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return found

    addresses = {f"n{number}.many.test": [f"10.77.{1 + number // 250}.{1 + number % 250}"] for number in range(1000)}
    server = keep(Nameserver(lambda name, kind: addresses[name] if kind == A else [], latency=0.3))
    assert outside(user_jail, look_up_all, 1000) == list(addresses.values())
    from_outside = len(server.queries())
    assert user_jail.call(look_up_all, 1000, allow=["*.many.test"]) == list(addresses.values())
    assert len(server.queries()) - from_outside <= from_outside


def test_a_slow_answer_after_quick_ones_is_waited_for(user_jail, keep):
    def inside():
        sock = to_nameserver()
        pause({look_up(sock, f"n{number}.many.test")[0] for number in range(10)})
        return look_up(sock, "slow.many.test")

    server = keep(Nameserver(lambda name, kind: [OTHER if name == "slow.many.test" else WEB]))
    running = user_jail.start(inside, allow=["*.many.test"])
    assert running.hear() == {NOERROR}
    server.latency = 3  # libc waits for 5 s.
    running.resume()
    assert running.result() == (NOERROR, OTHER)


def test_unlisted_names_never_run_out_nor_push_out_an_allowed_one(user_jail, origins, etc, mock, port):
    def inside(count, port):
        sock = to_nameserver()
        kept = [look_up(sock, name)[1] for name in ("example.test", "cdn.test")]
        answers = [look_up(sock, f"n{number}.test") for number in range(count)]
        return ({code for code, _ in answers}, {address for _, address in answers} & set(kept),
                [attempt(port, address) for address in (*kept, answers[-1][1])])

    count = 2 ** 17  # More than there are stand-ins.
    etc("resolv.conf", "nameserver 127.0.0.1\n")
    mock({"example.test": [WEB], "cdn.test": [WEB]})
    running = user_jail.start(inside, count, port, allow=["example.test", "cdn.test"])
    assert running.result() == ({NOERROR}, set(), ["ok", "ok", "EACCES"])
    assert f"denied n{count - 1}.test:{port}" in running.finish().stderr


def test_edns_lets_a_long_answer_come_over_udp(user_jail, dns):
    def dig(*words):
        return user_jail.run(["dig", "+ignore", *words, "long.example.test", "TXT"], allow=["*.example.test"]).stdout

    whole = dig("+bufsize=4096")
    assert "h" * 250 in whole and "; EDNS: version: 0" in whole and " tc " not in whole
    assert " tc " in dig("+bufsize=1232")
    plain = dig("+noedns")
    assert " tc " in plain and "EDNS:" not in plain
    assert "status: BADVERS" in dig("+edns=1", "+noednsnegotiation")


@pytest.mark.parametrize("options, has_edns", [("edns0", True), ("ndots:1", False)])
def test_the_nameserver_is_asked_with_edns_if_resolv_conf_says_so(user_jail, etc, mock, options, has_edns):
    etc("resolv.conf", f"nameserver 127.0.0.1\noptions {options}\n")
    server = mock({"example.test": [WEB]})
    assert user_jail.call(resolve, "example.test", allow=["example.test"]) == [WEB]
    assert {query.has_edns for query in server.queries()} == {has_edns}


@pytest.fixture
def no_udp(dns):
    """The world refuses UDP to the internet's nameserver."""
    subprocess.run(["ip", "rule", "add", "to", DNS, "ipproto", "udp", "prohibit"], check=True)
    yield
    subprocess.run(["ip", "rule", "delete", "to", DNS, "ipproto", "udp", "prohibit"], check=True)


def test_use_vc_reaches_a_nameserver_that_only_tcp_can(user_jail, origins, no_udp, etc, port):
    assert user_jail.call(resolve_and_fetch, ["other.test"], port, allow=["other.test"]) == [(None, "down")]
    etc("resolv.conf", f"nameserver {DNS}\noptions use-vc\n")
    assert user_jail.call(resolve_and_fetch, ["other.test"], port, allow=["other.test"]) == [([OTHER], OTHER)]


@pytest.mark.parametrize("search", ["", "search corp.test\n", CLUSTER], ids=["plain", "search list", "Kubernetes"])
@pytest.mark.parametrize("rule", ["example.test", "*"])
def test_a_name_under_invalid_does_not_exist(user_jail, dns, etc, search, rule):
    def inside():
        return [resolve(name) for name in ("nothing.invalid", "a.b.INVALID.", "example.test")]

    etc("resolv.conf", f"nameserver {DNS}\n{search}")
    assert user_jail.call(inside, allow=[rule]) == [None, None, [WEB]]
    assert not [name for name in dns.entries() if "invalid" in name]


def test_a_rule_that_spells_out_a_name_under_invalid_still_reaches_it(user_jail, mock):
    mock({"db.invalid": [WEB]})
    assert user_jail.call(resolve, "db.invalid", allow=["db.invalid"]) == [WEB]


def mention(kind, name, rule=None):
    return f"jaild: did not look up the {kind} records of {name}; to allow it: --allow {rule or name}:53\n"


def search_for_srv(name):
    """Whether libc finds SRV records, with the search list."""
    return ctypes.CDLL("libc.so.6").res_search(name.encode(), 1, 33, ctypes.create_string_buffer(512), 512) > 0


def test_a_refused_srv_or_txt_lookup_is_mentioned_once_and_is_no_denial(jail, dns, folder):
    script = f"for _ in 1 2; do dig +short {SERVICE} SRV example.test TXT other.test TXT example.test MX; done"
    done = jail.run(script, deny=["other.test"], options=["--on-deny", "fail", "--log", folder / "log"])
    assert done == (0, "", mention("SRV", SERVICE) + mention("TXT", "example.test") +
                    "jaild: did not look up the TXT records of other.test; a deny rule covers it\n")
    assert logged(folder / "log") == dns.entries() == []
    assert jail.run(script, options=["--quiet"]) == (0, "", "")


def test_the_srv_lookups_that_apt_always_makes_are_not_mentioned(user_jail, dns):
    done = user_jail.run(f"dig +short _http._tcp.example.test SRV _https._tcp.example.test SRV {SERVICE} SRV")
    assert done == (0, "", mention("SRV", SERVICE))


@pytest.mark.parametrize("search, name", [("search a.test b.test\n", SERVICE),
                                          (CLUSTER, "_db._tcp.db.default.svc.cluster.local")],
                         ids=["search list", "Kubernetes"])
def test_with_a_search_list_the_mention_comes_once_and_its_advice_works(user_jail, dns, etc, search, name):
    etc("resolv.conf", f"nameserver {DNS}\n{search}")
    assert user_jail.run(search_for_srv, name) == (0, "False\n", mention("SRV", name))
    assert user_jail.run(search_for_srv, name, allow=[f"{name}:53"]) == (0, "True\n", "")


def test_the_advice_for_a_name_that_reads_as_a_socket_is_a_rule_too(user_jail, dns, folder):
    assert user_jail.run("dig +short unix TXT").stderr == mention("TXT", "unix", "unix.")
    user_jail.run("dig +short unix TXT", options=["--learn", folder / "policy"])
    assert json.loads((folder / "policy").read_text())["network"]["allowedDomains"] == ["unix.:53"]
    assert user_jail.run("dig +short unix TXT", options=["--config", folder / "policy"]) == (0, '"a name"\n', "")


def test_learn_writes_a_policy_under_which_srv_and_txt_lookups_pass(user_jail, origins, folder, port):
    script = f"""dig +short {SERVICE} SRV example.test TXT other.test TXT missing.test TXT
                 curl -sS db.example.test:$1 other.test:$1"""
    learned = user_jail.run(script, port, options=["--learn", folder / "policy"])
    assert learned[:2] == (0, f'0 0 5432 db.example.test.\n"some text"\n"other text"\n{WEB}{OTHER}')
    assert json.loads((folder / "policy").read_text())["network"]["allowedDomains"] == [
        f"{SERVICE}:53", f"db.example.test:{port}", "example.test:53", f"other.test:{port}"]
    assert user_jail.run(script, port, options=["--config", folder / "policy", "--on-deny", "fail"]) == (
        0, learned.stdout, mention("TXT", "missing.test"))
