"""--allow-request and --deny-request."""
import json
import shlex

import pytest

from world.check import allowed_among, run_check
from world.log import events
from world.named import Named
from world.net import attempt, exchange
from world.routes import head
from world.runner import Runner, annotations, install_tools
from world.shop import API, BEYOND, COMPANY_PROXY, ELSEWHERE, GIT, NPM, SECOND_PORT, with_secret
from world.sites import GREETING
from world.talk import pause
from world.web import TUNNELS, VERSIONS, WebSocket, ask, bearer, curl, secure, status, statuses, tunnel

versions = pytest.mark.parametrize("version", VERSIONS)


def rules(allow=(), deny=()):
    return [word for flag, given in (("--allow-request", allow), ("--deny-request", deny))
            for rule in given for word in (flag, rule)]


def send(requests, version="2", route="socket"):
    return statuses(*requests, version=version, route=route)


def denials(stderr):
    return [line for line in stderr.splitlines() if line.startswith("jaild: denied ")]


@pytest.fixture
def judge(user_jail, shop):
    """judge({"METHOD /target": passes}, ...) asks API for each, and checks the answer and what the server saw."""
    def check(expected, options, version="2", route="socket", allow=()):
        requests = [request.replace(" ", f" https://{API}") for request in expected]
        codes = user_jail.call(send, requests, version, route, options=options, allow=allow)
        assert dict(zip(expected, codes)) == {request: 200 if passes else 403 for request, passes in expected.items()}
        assert [" ".join(seen) for seen in shop.saw("method", "target")] == [
            request for request, passes in expected.items() if passes]

    return check


# What a rule covers

@versions
@pytest.mark.parametrize("route", TUNNELS)
def test_only_the_methods_and_paths_of_a_rule_pass(judge, route, version):
    judge({"GET /a/b": True, "PUT /a/b": True, "POST /a/b": False, "HEAD /a/b": False, "GET /b": False},
          rules([f"GET,PUT {API}/a/*"]), version, route)


@pytest.mark.parametrize("glob, expected", [
    ("", {"/": True, "/a/b": True}),
    ("/a", {"/a": True, "/a?next=/b": True, "/%61": True, "/ab": False, "/A": False, "/b?/a": False}),
    ("/a/*", {"/a/b": True, "/a/b/c": False, "/b/a/b": False}),
    ("/a/*.txt", {"/a/b.txt": True, "/a/b.txt.exe": False, "/a/b?.txt": False, "/a/b%3F.txt": True}),
    ("/a/**", {"/a/b": True, "/a/b/c": True, "/ab/c": False}),
    ("/**/z", {"/a/b/z": True, "/a/b/z/y": False}),
    ("/@shop/*", {"/@shop%2Fprivate": True, "/@shop%2fprivate": True, "/@other%2Fprivate": False})])
def test_a_glob_is_matched_on_the_decoded_path_and_the_target_is_sent_as_it_came(judge, glob, expected):
    judge({f"GET {target}": passes for target, passes in expected.items()}, rules([API + glob]))


@versions
def test_an_ambiguous_path_is_refused(judge, version):
    targets = ["/open/../shut", "/open/%2e%2e/shut", "/open/.%2E/shut", "/open/..%2Fshut", "/open/./a", "/open/..",
               "/open/..\\shut", "/open/%5Cshut"]
    judge({**{f"GET {target}": False for target in targets}, "GET /open/..a/b..": True, "GET /open/a?../..": True},
          rules([f"{API}/open/**"]), version)


@versions
def test_a_deny_rule_wins_in_any_case_and_covers_what_is_below(judge, version):
    refused = ["/admin", "/admin/", "/admin/users/1", "/ADMIN", "/%61dmin", "/admin?x", "//admin", "/admin%2Fusers"]
    judge({**{f"GET {target}": False for target in refused}, "GET /administer": True, "DELETE /a": False,
           "POST /a": True}, rules([API], [f"{API}/admin", f"DELETE {API}"]), version)


def test_a_deny_rule_alone_leaves_the_rest_of_an_allowed_host_open(judge):
    judge({"DELETE /a": False, "POST /a": True}, rules(deny=[f"DELETE {API}"]), allow=[API])


def test_a_deny_rule_alone_allows_nothing(user_jail, shop):
    assert user_jail.call(attempt, 443, API, options=rules(deny=[f"DELETE {API}"])) == "EACCES"


@pytest.mark.parametrize("wider", [API, "*.shop.test", "*"])
def test_a_rule_that_allows_the_whole_host_does_not_undo_a_request_rule(judge, wider):
    judge({"GET /": True, "POST /": False}, rules([f"FETCH {API}"]), allow=[wider])


def test_a_rule_that_denies_the_host_wins(user_jail, shop):
    assert user_jail.call(attempt, 443, API, options=rules([API]), deny=[API]) == "EACCES"


def test_a_rule_allows_only_its_own_host_and_ports(user_jail, shop):
    def inside():
        return [attempt(port, host) for host, port in [(API, 443), (API, SECOND_PORT), (ELSEWHERE, 443)]]

    assert user_jail.call(inside, options=rules([f"GET {API}"])) == ["ok", "EACCES", "EACCES"]
    assert user_jail.call(inside, options=rules([f"GET {API}:{SECOND_PORT}/**"])) == ["EACCES", "ok", "EACCES"]


@pytest.mark.parametrize("route", [*TUNNELS, "http"])
def test_port_80_is_no_way_around_a_rule(user_jail, shop, route):
    requests = [f"{method} http://{API}/a" for method in ("GET", "POST")]
    assert user_jail.call(send, requests, "1.1", route, allow=[API], options=rules([f"FETCH {API}"])) == [200, 403]
    assert shop.saw("method") == [("GET",)]


@pytest.mark.parametrize("scheme, route", [("http", "socket"), ("http", "http"), ("https", "socket")])
def test_a_rule_can_govern_a_port_of_localhost(user_jail, local_shop, scheme, route):
    def inside(url, route):
        return [status(url, "-X", method, "--noproxy", "", route=route, version="1.1") for method in ("GET", "POST")]

    place = f"localhost:{local_shop.ports[scheme]}"
    assert user_jail.call(inside, f"{scheme}://{place}/", route, options=rules([f"GET {place}"])) == [200, 403]
    assert local_shop.saw("method") == [("GET",)]


@pytest.mark.parametrize("route", TUNNELS)
def test_what_is_not_http_does_not_pass_a_port_that_a_rule_governs(user_jail, far_echo, route):
    def inside(port, route):
        try:
            return "private" in exchange(tunnel("example.test", port, route), "\0\1private\r\n\r\n")
        except OSError:
            return False

    place = f"example.test:{far_echo.port}"
    assert user_jail.call(inside, far_echo.port, route, allow=[place])
    assert not user_jail.call(inside, far_echo.port, route, allow=[place], options=rules([f"GET {place}"]))


def test_each_request_on_a_connection_is_judged(user_jail, shop):
    def inside():
        sock = secure(API)
        return [ask(sock, head(method, "/", f"Host: {API}")) for method in ("GET", "DELETE")]

    assert user_jail.call(inside, options=rules([f"GET {API}"])) == [200, 403]
    assert shop.saw("method") == [("GET",)]


def test_the_body_of_a_refused_request_is_never_taken_for_a_request(user_jail, shop):
    def inside():
        body = head("GET", "/in-the-body", f"Host: {API}")
        refused = ask(sock := secure(API), head("POST", "/", f"Host: {API}", f"Content-Length: {len(body)}") + body)
        return refused, ask(sock, head("GET", "/next", f"Host: {API}"))

    assert user_jail.call(inside, options=rules([f"GET {API}"])) in [(403, 200), (403, None)]
    assert ("/in-the-body",) not in shop.saw("target")


@versions
def test_a_client_hears_the_refusal_of_a_large_upload(user_jail, shop, folder, version):
    def inside(file, version):
        return status(f"https://{API}/", "-T", file, "-H", "Expect:", version=version)

    (folder / "file").write_bytes(bytes(8 << 20))
    assert user_jail.call(inside, f"{folder}/file", version, options=rules([f"FETCH {API}"])) == 403
    assert shop.requests() == []


@versions
def test_another_host_on_the_same_server_is_not_reached_by_naming_it(user_jail, shop, version):
    def inside(version):
        return [status(f"https://{API}/", "-H", f"Host: {host}", version=version) for host in (ELSEWHERE, API)]

    assert user_jail.call(inside, version, options=rules([f"FETCH {API}"])) == [403, 200]
    assert shop.saw("host") == [(API,)]


def test_rules_hold_through_the_company_proxy(user_jail, shop, company):
    requests = [f"{method} https://{BEYOND}/" for method in ("GET", "POST")]
    assert user_jail.call(send, requests, options=[*rules([f"FETCH {BEYOND}"]), *COMPANY_PROXY]) == [200, 403]
    assert shop.saw("method") == [("GET",)] and f"CONNECT {BEYOND}:443" in company.entries()


@pytest.mark.parametrize("option", ["--no-check-tls-name", "--direct"])
def test_rules_hold_beside_an_option_that_gives_up_other_checks(judge, option):
    judge({"GET /": True, "POST /": False}, [*rules([f"FETCH {API}"]), option])


@pytest.mark.parametrize("route", TUNNELS)
def test_a_connection_to_an_allowed_neighbour_is_no_way_around_a_rule(user_jail, shop, route):
    def inside(route):
        def post(name):
            try:
                return ask(secure(ELSEWHERE, route=route, name=name), head("POST", "/", f"Host: {name}"))
            except OSError:
                return None

        return post(API), post(ELSEWHERE)

    refused, allowed = user_jail.call(inside, route, allow=[ELSEWHERE], options=rules([f"FETCH {API}"]))
    assert refused in (403, None) and allowed == 200 and shop.saw("host") == [(ELSEWHERE,)]


@versions
def test_a_field_that_overrides_the_method_is_no_way_around_a_rule(user_jail, shop, version):
    def inside(version):
        return [status(f"https://{API}/", "-H", f"{name}: DELETE", version=version)
                for name in ("X-HTTP-Method-Override", "X-Note")]

    assert user_jail.call(inside, version, options=rules([f"FETCH {API}"])) == [403, 200]
    assert len(shop.requests()) == 1


# FETCH

@versions
def test_fetch_is_what_only_downloads(judge, version):
    judge({"GET /a": True, "HEAD /a": True, "POST /a.git/git-upload-pack": True,
           "GET /a.git/info/refs?service=git-upload-pack": True, "POST /-/npm/v1/security/advisories/bulk": True,
           "POST /-/npm/v1/security/audits/quick": True, "POST /a": False, "PUT /a": False, "PATCH /a": False,
           "DELETE /a": False, "GET /a.git/info/refs?service=git-receive-pack": False,
           "POST /a.git/git-receive-pack": False, "POST /a?/git-upload-pack": False,
           "POST /a.git/git-upload-pack/more": False, "PUT /a.git/git-upload-pack": False},
          rules([f"FETCH {API}"]), version)


@versions
def test_a_get_with_a_body_is_no_fetch(user_jail, shop, version):
    def inside(version):
        return [status(f"https://{API}/", "-X", "GET", *options, version=version)
                for options in (["-d", "private"], ["-d", "private", "-H", "Transfer-Encoding: chunked"], [])]

    assert user_jail.call(inside, version, options=rules([f"FETCH {API}"])) == [403, 403, 200]
    assert len(shop.requests()) == 1


def test_a_websocket_is_no_fetch(user_jail, shop, token):
    def inside():
        return WebSocket(secure(API), API, bearer()).status

    assert user_jail.call(inside, options=rules([f"FETCH {API}"]), env={"TOKEN": token}) == 403
    assert shop.requests() == []
    assert user_jail.call(inside, options=rules([API]), env={"TOKEN": token}) == 101


@pytest.fixture
def with_token(user_jail, token, folder):
    """with_token(script, host, rule) runs it in one home, with a secret for the host and that request rule."""
    return lambda script, host, rule: user_jail.run(f"set -e; {script}", cwd=folder, **with_secret(
        token, host, allow=[], options=rules([rule]), env={"HOME": str(folder)}))


def test_under_fetch_git_clones_and_cannot_push(with_token, shop, folder):
    clone = with_token(f"git clone -q https://me:$TOKEN@{GIT}/private.git; cat private/greeting", GIT, f"FETCH {GIT}")
    assert clone == (0, GREETING + "\n", "")
    push = f"git -C private push -q https://me:$TOKEN@{GIT}/private.git HEAD:{folder.name}"
    shop.requests()

    refused = with_token(push, GIT, f"FETCH {GIT}")
    [line] = denials(refused.stderr)
    assert refused.status != 0 and f"{GIT}/private.git/" in line and "--allow-request" in line
    assert shop.requests() == [] and not shop.has_branch(folder.name)

    assert with_token(push, GIT, f"{GIT}/private.git/**").status == 0 and shop.has_branch(folder.name)


def test_under_fetch_npm_installs_and_audits_and_cannot_publish(with_token, shop, token, folder):
    (folder / ".npmrc").write_text(f"registry=https://{NPM}/\n//{NPM}/:_authToken=${{TOKEN}}\nupdate-notifier=false\n"
                                   "fetch-retries=0\n")
    (folder / "package.json").write_text(json.dumps({"name": "mine", "version": "1.0.0", "files": []}))
    (folder / "package.json").chmod(0o666)
    install = with_token("npm install @shop/private; cat node_modules/@shop/private/greeting", NPM, f"FETCH {NPM}")
    assert install.status == 0 and GREETING in install.stdout and denials(install.stderr) == []
    assert ("POST", token) in shop.saw("method", "token")

    refused = with_token("npm publish", NPM, f"FETCH {NPM}")
    [line] = denials(refused.stderr)
    assert refused.status != 0 and f"PUT {NPM}/mine" in line
    assert set(shop.saw("method")) <= {("GET",)}

    assert with_token("npm publish", NPM, f"FETCH,PUT {NPM}").status == 0
    assert ("PUT", token) in shop.saw("method", "token")


# What a refusal tells

@versions
@pytest.mark.parametrize("route", TUNNELS)
def test_a_refusal_has_a_line_whose_remedy_works(user_jail, shop, route, version):
    def inside(route, version):
        return curl(f"https://{API}/a/b?key=private", "-d", "text", route=route, version=version)

    options = rules([f"FETCH {API}"])
    running = user_jail.start(inside, route, version, options=options)
    reply = running.result()
    [line] = denials(running.stderr_so_far())
    assert reply["status"] == 403 and "jaild" in reply["body"]
    assert f"POST {API}/a/b to curl" in line and "private" not in line and shop.requests() == []
    remedy = shlex.split(line.partition("to allow it: ")[2])
    assert remedy == ["--allow-request", f"POST {API}/a/b"]
    assert user_jail.call(inside, route, version, options=[*options, *remedy])["status"] == 200


def test_a_path_cannot_write_to_the_terminal_or_widen_its_own_remedy(user_jail, shop):
    requests = [f"POST https://{API}/{path}" for path in ("%1b[2J%0ajaild:", "';touch${IFS}x;'", "**")]
    running = user_jail.start(send, requests, options=rules([f"FETCH {API}"]))
    assert set(running.result()) <= {400, 403}
    lines = running.stderr_so_far().splitlines()
    assert lines == denials(running.stderr_so_far()) and all(line.isprintable() for line in lines)
    for remedy in filter(None, (shlex.split(line.partition("to allow it: ")[2]) for line in lines)):
        assert len(remedy) == 2 and allowed_among(user_jail, [f"POST {API}/other"], *remedy) == []


@pytest.mark.parametrize("action, output", [("report", "after\n"), ("fail", "after\n"), ("kill", "")])
def test_on_deny_counts_a_refused_request(user_jail, shop, action, output):
    script = f"curl -s -o /dev/null -X $1 https://{API}/; echo after"
    options = [*rules([f"FETCH {API}"]), "--on-deny", action]
    assert user_jail.run(script, "GET", options=options) == (0, "after\n", "")
    assert user_jail.run(script, "POST", options=options)[:2] == (0 if action == "report" else 123, output)


def test_quiet_prints_no_line(user_jail, shop):
    running = user_jail.start(send, [f"POST https://{API}/"], options=[*rules([f"FETCH {API}"]), "--quiet"])
    assert running.result() == [403] and running.stderr_so_far() == ""


@pytest.mark.parametrize("route", TUNNELS)
def test_the_log_has_a_refused_requests_method_and_target(user_jail, shop, folder, route):
    requests = [f"{method} https://{API}{path}" for method, path in [("GET", "/a"), ("PUT", "/a"), ("GET", "/shut")]]
    user_jail.call(send, requests, "2", route,
                   options=[*rules([f"FETCH {API}"], [f"{API}/shut"]), "--log", folder / "log"])
    refusals = [event for event in events(folder / "log") if event["verdict"] == "deny"]
    assert [(event["method"], event["target"], event["rule"]) for event in refusals] == [
        ("PUT", "/a", None), ("GET", "/shut", f"* {API}/shut")]
    assert {(event["host"], event["port"], event["route"], event["program"]) for event in refusals} == {
        (API, 443, route, "curl")}
    assert ("allow", API) in events(folder / "log", "verdict", "host")


def test_a_ci_step_fails_and_its_summary_names_the_request(user_jail, shop, folder):
    runner = Runner(user_jail, folder, install_tools())
    done = runner.run(f"curl -s https://{API}/a; curl -s -X PUT https://{API}/a", *rules([f"FETCH {API}"]))
    [annotation] = annotations(done)
    assert done.status == 123 and f"PUT {API}/a" in annotation
    assert runner.rows()[0][:3] == [f"PUT {API}/a", "denied", "curl"]
    assert shop.saw("method") == [("GET",)]


# check

def test_check_prints_rules_in_one_spelling(user_jail):
    done = run_check(user_jail, *rules(["FETCH Example.test./a/*", "other.test/b"], ["DELETE example.test/a/c"]))
    assert (done.status, done.stderr) == (0, "")
    assert sorted(line.split(maxsplit=1)[1] for line in done.stdout.splitlines()) == [
        "* other.test/b", "DELETE example.test/a/c", "FETCH example.test/a/*"]


def test_check_gives_the_verdict_that_a_jail_gives(user_jail, judge):
    options = rules([f"FETCH {API}/a/**", f"POST {API}/b"], [f"{API}/a/shut"])
    expected = {"GET /a/b": True, "POST /a/b": False, "POST /b": True, "GET /b": False, "GET /a/SHUT/c": False}
    judge(expected, options)
    asked = {request.replace(" ", f" {API}"): passes for request, passes in expected.items()}
    assert allowed_among(user_jail, list(asked), *options) == [request for request in asked if asked[request]]


@pytest.mark.parametrize("rule", ["", "GET", "GET  ", "GET PUT example.test", "GET example.test:http", "GET /path",
                                  "GET example.test/a?b", "GET example.test/a/../b", "GET unix:/run/socket"])
def test_a_rule_that_makes_no_sense_stops_the_start(user_jail, rule):
    done = user_jail.start("echo ran", options=rules([rule])).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and done.stderr.startswith("jaild: ")


# Live changes

def change(jail, verb, rule):
    assert jail.ask(verb, rule) == (0, "", "")


BOTH = [f"GET https://{API}/a", f"POST https://{API}/a"]


def test_a_change_holds_from_the_next_request_on(named, shop):
    jail = named(options=rules([f"FETCH {API}"]))
    assert jail.call(send, BOTH) == [200, 403]
    for verb, rule, expected in [("allow", f"POST {API}/a", [200, 200]), ("deny", f"GET {API}/a", [403, 200]),
                                 ("forget", f"GET {API}/a", [200, 200]), ("forget", f"POST {API}/a", [200, 403]),
                                 ("forget", f"FETCH {API}", [0, 0])]:
        change(jail, verb, rule)
        assert jail.call(send, BOTH) == expected, (verb, rule)


def test_status_lists_request_rules(named):
    jail = named(options=rules([f"FETCH {API}/a/*"]))
    change(jail, "deny", f"* {API}/a/b")
    for shown in jail.ask("status").stdout, json.dumps(jail.status()):
        assert f"FETCH {API}/a/*" in shown and f"* {API}/a/b" in shown


def test_a_jail_that_began_with_no_request_rule_can_be_given_one(named, shop):
    jail = named()
    assert jail.call(send, BOTH) == [0, 0]
    changed = jail.ask("allow", f"FETCH {API}")
    assert changed.status == 0 and "trust" in changed.stderr
    assert jail.call(send, BOTH) == [200, 403]
    assert shop.saw("method") == [("GET",)]


@pytest.mark.parametrize("settings, verb, rule", [
    (dict(options=rules([API])), "deny", f"POST {API}"), (dict(allow=[API]), "deny", f"POST {API}"),
    (dict(allow=[API]), "allow", f"FETCH {API}")], ids=["opened", "end to end", "end to end, narrowed"])
def test_a_connection_from_before_a_change_is_no_way_around_it(user_jail, keep, shop, settings, verb, rule):
    def inside():
        sock, request = secure(API), head("POST", "/", f"Host: {API}", "Content-Length: 0")
        pause(ask(sock, request))
        return ask(sock, request)

    jail = keep(Named(user_jail, **settings))
    running = jail.start(inside)
    assert running.hear() == 200
    assert jail.ask(verb, rule).status == 0
    running.resume()
    assert running.result() in (403, None) and len(shop.requests()) == 1
