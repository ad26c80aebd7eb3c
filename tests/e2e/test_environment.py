"""The variables that jaild reads, and those that the command sees."""
import os

import pytest

from world.check import allowed_among
from world.internet import OTHER, WEB
from world.net import unused_port

INHERITED = {name: "http://proxy.test:8888" for scheme in ("http", "https", "all", "ftp")
             for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")}
INHERITED.update(NO_PROXY="intranet.test", no_proxy="intranet.test", JAILD_SOCKS_PROXY="socks5h://proxy.test:1080",
                 JAILD_HTTP_PROXY="http://proxy.test:8888")
OWN = {"JAILD_HTTP_PROXY": "http://198.18.0.2:3128", "JAILD_SOCKS_PROXY": "socks5h://198.18.0.2:1080", "JAILD": "1",
       "KEPT": "yes"}


def variables():
    return {name: value for name, value in os.environ.items() if "PROXY" in name.upper() or name in ("JAILD", "KEPT")}


@pytest.mark.parametrize("options", [[], ["--no-proxy-env"], ["--proxy-env", "--no-proxy-env"]], ids=" ".join)
def test_by_default_only_jailds_own_variables_name_a_proxy(jail, options):
    assert jail.call(variables, env={**INHERITED, "KEPT": "yes"}, options=options) == OWN


@pytest.mark.parametrize("options", [["--proxy-env"], ["--no-proxy-env", "--proxy-env"]], ids=" ".join)
@pytest.mark.parametrize("inherited", [{}, INHERITED], ids=["clean", "inherited"])
def test_the_proxy_variables_name_the_jails_proxy_and_no_other(jail, inherited, options):
    seen = jail.call(variables, env={**inherited, "KEPT": "yes"}, options=options)
    no_proxy = seen.pop("NO_PROXY")
    assert {"localhost", "127.0.0.1", "::1"} <= set(no_proxy.split(",")) and "intranet" not in no_proxy
    assert seen == {**dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
                                    OWN["JAILD_HTTP_PROXY"]), "no_proxy": no_proxy, **OWN}


def test_curl_sees_a_dead_service_as_it_does_outside_unless_it_is_sent_through_the_proxy(user_jail, origins, port):
    def status(host, port, *options):
        return user_jail.run(["curl", "-s", f"{host}:{port}"], allow=["example.test"], options=options).status

    down = unused_port()
    assert [status("example.test", port), status("example.test", down), status("other.test", port)] == [0, 7, 7]
    assert status("example.test", down, "--proxy-env") == 0
    assert (origins[WEB].targets(), origins[OTHER].connections()) == (["/"], 0)


@pytest.mark.parametrize("separator", [",", " ", "\n", "\t", " , "], ids=repr)
def test_rules_in_variables_are_separated_by_commas_or_white_space(user_jail, separator):
    env = {"JAILD_ALLOW": separator.join(["a.test", "*.b.test:80", ""]),
           "JAILD_DENY": separator.join(["x.b.test", "a.test:22"])}
    destinations = ["a.test:80", "y.b.test:80", "x.b.test:80", "a.test:22", "c.test:80"]
    assert allowed_among(user_jail, destinations, env=env) == destinations[:2]


def test_empty_variables_mean_nothing(user_jail, echo):
    env = dict.fromkeys(["JAILD_ALLOW", "JAILD_DENY", "JAILD_CONFIG", "HTTP_PROXY", "https_proxy"], "")
    command = ["nc", "-z", "127.0.0.1", echo.port]
    assert [user_jail.run(command, allow=allow, env=env).status for allow in ([echo.rule], [])] == [0, 1]


@pytest.mark.parametrize("name, value, clue", [("JAILD_ALLOW", "a.test,5432", "JAILD_ALLOW"),
                                               ("JAILD_DENY", "http://a.test/", "JAILD_DENY"),
                                               ("JAILD_CONFIG", "/run/missing.json", "/run/missing.json")])
def test_a_bad_variable_stops_the_run(user_jail, name, value, clue):
    done = user_jail.start(["echo", "ran"], env={name: value}).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and clue in done.stderr
