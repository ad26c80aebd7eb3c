"""Settings files, in the shapes of Claude Code and of sandbox-runtime."""
import json
import re
import shutil
from pathlib import Path

import pytest

from world.check import allowed_among, run_check
from world.internet import OTHER, WEB
from world.net import bind_unix
from world.routes import survey

SAMPLES = Path(__file__).parent.parent / "settings"
SIZE_LIMIT = 4 << 20
GOOD = '{\n"network": {\n"allowedDomains": ["example.test"]\n}\n}\n'


@pytest.fixture
def write(folder):
    """write(text, bytes or a value) makes a settings file and returns its path."""
    def make(content, name="settings.json"):
        text = content if isinstance(content, (str, bytes)) else json.dumps(content)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(folder / name)

    return make


def refusal(jail, path):
    """The message with which a run stops before its command."""
    done = jail.start(["echo", "ran"], options=["--config", path]).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and path in done.stderr, done
    return done.stderr.replace(path, "FILE")


@pytest.mark.parametrize("sample, allowed, denied", [
    ("every-local-port", "localhost:1 [::1]:65535", "example.test:80"),
    ("loopback-as-domains", "localhost:80 127.0.0.1:5432", "example.test:80"),
    ("claude-code", "other.test:443 img.cdn.test:80 git.example.test:22 localhost:3010 localhost:6379 "
     "unix:/run/app/control.sock", "ads.cdn.test:443 git.example.test:443 localhost:3011 unix:/run/app/other.sock"),
    ("sandbox-runtime", "localhost:5432 example.test:80 git.example.test:443",
     "example.test:25 docs.example.test:443 git.example.test:80 localhost:5433"),
])
def test_a_sample_means_what_it_says(user_jail, folder, sample, allowed, denied):
    path = shutil.copy(SAMPLES / f"{sample}.json", folder)
    assert allowed_among(user_jail, f"{allowed} {denied}".split(), "-c", path) == allowed.split()
    assert user_jail.run(["echo", "ran"], options=["-c", path])[:2] == (0, "ran\n")


PROBES = ["localhost:80", "localhost:8050", "example.test:80", f"{WEB}:80", "unix:/run/a/b", "unix:/run/c"]


@pytest.mark.parametrize("shape", ["network", "sandbox.network"])
@pytest.mark.parametrize("section, allowed", [
    ({}, []),
    ({"allowedDomains": ["*"]}, PROBES[2:4]),
    ({"allowedDomains": ["*"], "deniedDomains": ["example.test"]}, PROBES[3:4]),
    ({"allowedDomains": ["*"], "deniedResolvedAddresses": ["192.0.2.0/24"]}, PROBES[2:3]),
    ({"allowLocalhostConnections": True}, PROBES[:2]),
    ({"allowLocalhostConnections": False}, []),
    ({"allowLocalhostConnections": ["8000-8099"]}, PROBES[1:2]),
    ({"allowLocalPorts": [80]}, PROBES[:1]),
    ({"allowUnixSockets": ["/run/a/"]}, PROBES[4:5]),
    ({"allowAllUnixSockets": True}, PROBES[4:]),
    ({"allowAllUnixSockets": False, "publish": []}, []),
    ({"allowLocalBinding": True, "allowMachLookup": ["com.example.*"], "strictAllowlist": True,
      "deniedDomainReasons": {"example.test": "no"}, "default": "allow"}, []),
], ids=lambda value: json.dumps(value) if isinstance(value, dict) else "")
def test_each_key_allows_just_its_own(user_jail, write, shape, section, allowed):
    content = {"network": section} if shape == "network" else {"sandbox": {"network": section}}
    assert allowed_among(user_jail, PROBES, "--config", write(content)) == allowed


def test_files_flags_and_variables_merge_and_deny_wins(jail, origins, port, write):
    first = write({"network": {"allowedDomains": ["example.test", "ads.cdn.test"]}}, "first.json")
    second = write({"network": {"deniedResolvedAddresses": ["[2001:db8::/32]"]}}, "second.json")
    third = write({"network": {"allowedDomains": ["*.cdn.test"], "deniedDomains": ["cdn.test"]}}, "third.json")
    env = {"JAILD_CONFIG": third, "JAILD_ALLOW": "other.test,six.test", "JAILD_DENY": "ads.cdn.test"}
    expected = {"example.test": WEB, "img.cdn.test": WEB, "other.test": OTHER, "docs.example.test": WEB,
                "ads.cdn.test": "denied", "cdn.test": "denied", "six.test": "denied", "git.example.test": "denied"}
    assert survey(jail, expected, port, allow=["docs.example.test", "cdn.test"], options=["-c", first, "-c", second],
                  env=env) == expected


def test_no_file_is_read_unless_it_is_named(user_jail, folder, write):
    (folder / ".claude").mkdir()
    paths = [write(GOOD, name) for name in (".srt-settings.json", ".claude/settings.json", "settings.json")]
    place = dict(cwd=folder, env={"HOME": str(folder)})
    assert allowed_among(user_jail, ["example.test:80"], **place) == []
    assert allowed_among(user_jail, ["example.test:80"], "-c", paths[0], **place) == ["example.test:80"]


@pytest.mark.parametrize("content", ["\ufeff" + GOOD, GOOD.replace("\n", "\r\n"), GOOD.ljust(SIZE_LIMIT)],
                         ids=["byte-order mark", "CRLF", "at the size limit"])
def test_the_form_of_a_file_makes_no_difference(user_jail, write, content):
    assert run_check(user_jail, "-c", write(content)) == (0, "allow example.test\n", "")


def test_a_file_may_be_a_pipe(user_jail):
    done = user_jail.spawn(["bash", "-c", 'jaild check -c <(echo "$0")', GOOD]).finish()
    assert done == (0, "allow example.test\n", "")


@pytest.mark.parametrize("content, rules", [
    ({}, ""), ({"sandbox": {"enabled": True}}, ""), ({"model": "any", "aKeyOfNextYear": {"a": 1}}, ""),
    ({"permissions": {"allow": ["Bash(ls)"]}}, ""),
    ({"permissions": {"allow": ["WebFetch(domain:a.test)"], "deny": ["WebFetch(domain:b.test)"]}},
     "allow a.test\ndeny b.test\n")], ids=str)
def test_a_missing_network_section_is_an_empty_one(user_jail, write, content, rules):
    assert run_check(user_jail, "-c", write(content)) == (0, rules, "")


def test_a_misspelt_section_beside_a_good_one_is_ignored_with_a_warning(user_jail, write):
    done = run_check(user_jail, "-c", write({"network": {"allowedDomains": ["a.test"]}, "permisions": {}}))
    assert done[:2] == (0, "allow a.test\n") and re.search("settings.json: ignored.*permisions", done.stderr)


def managed(*rules, only=True):
    return {"sandbox": {"network": {"allowManagedDomainsOnly": only, "allowedDomains": rules}}}


@pytest.mark.parametrize("order", [1, -1], ids=["managed first", "managed last"])
@pytest.mark.parametrize("only", [True, False])
def test_a_managed_file_is_the_only_source_of_hosts_but_not_of_denials(user_jail, write, only, order):
    admin = {**managed("*.a.test", only=only), "permissions": {"allow": ["WebFetch(domain:b.test)"]}}
    project = {"network": {"allowManagedDomainsOnly": False, "allowedDomains": ["c.test"], "allowLocalPorts": [80],
                           "deniedDomains": ["ads.a.test"], "allowUnixSockets": ["/run/a"]},
               "permissions": {"allow": ["WebFetch(domain:d.test)"]}}
    options = [*[f"--config={write(admin, 'admin.json')}", f"--config={write(project)}"][::order], "-a", WEB]
    always = ["www.a.test:80", "b.test:80", "unix:/run/a"]
    others = ["c.test:80", "localhost:80", "d.test:80", f"{WEB}:80", "e.test:80"]
    env = {"JAILD_ALLOW": "e.test"}
    assert allowed_among(user_jail, [*always, *others, "ads.a.test:80"], *options, env=env) == (
        always if only else always + others)
    assert run_check(user_jail, *options, env=env).stderr.count("is ignored") == (len(others) if only else 0)


def test_a_managed_file_holds_in_a_jail_and_against_learning(user_jail, folder, serve, write):
    listed, other = serve(), serve()
    options = ["-c", write(managed(listed.rule))]
    user_jail.run(f"nc -z 127.0.0.1 {listed.port}; nc -z 127.0.0.1 {other.port}", allow=[other.rule], options=options)
    assert (listed.connections(), other.connections()) == (1, 0)
    for learning in [*options, "--learn", "/dev/null"], ["--learn", write(managed()["sandbox"], "old.json")]:
        done = user_jail.start("echo ran", options=learning).finish(may_fail=True)
        assert done[:2] == (125, "") and "allowManagedDomainsOnly" in done.stderr


def test_under_a_managed_file_the_advice_is_to_add_to_that_file(user_jail, dns, write):
    def advice(rule):
        return f"to allow it: add {rule} to allowedDomains in each file that sets allowManagedDomainsOnly"

    options = ["-c", write(managed())]
    done = user_jail.run("curl -sx $JAILD_HTTP_PROXY example.test; dig +short other.test TXT", options=options)
    assert advice("example.test:80") in done.stdout and "--allow" not in done.stdout + done.stderr
    assert advice("example.test:80") in done.stderr and advice("other.test:53") in done.stderr
    assert run_check(user_jail, *options, "example.test:80", "unix:/run/a").stdout.splitlines() == [
        f"deny example.test:80 ({advice('example.test:80')})", "deny unix:/run/a (to allow it: --allow unix:/run/a)"]
    assert run_check(user_jail, "-c", write(managed("example.test:80")), "example.test:80").status == 0


def test_a_second_file_gains_nothing_by_calling_itself_managed(user_jail, write):
    files = write(managed("a.test", "b.test"), "admin.json"), write(managed("b.test", "c.test"))
    assert run_check(user_jail, "-c", files[0], "-c", files[1])[:2] == (0, "allow b.test\n")


@pytest.mark.parametrize("allow, deny, warns", [
    ("10.1.2.3:5432", "10.0.0.0/8", True), ("10.1.0.0/16", "10.0.0.0/8", True), ("[fd00::1]", "fc00::/7", True),
    ("localhost:80", "127.0.0.0/8", True), ("10.0.0.0/8", "10.0.0.0/16", False), ("10.1.2.3", "10.0.0.0/8:22", False),
    ("10.1.2.3:22-80", "10.0.0.0/8:22", False), ("*", "10.0.0.0/8", False), ("a.test", "10.0.0.0/8", False)])
def test_denied_resolved_addresses_that_shadow_an_allow_rule_get_a_warning(user_jail, write, allow, deny, warns):
    done = run_check(user_jail, "-c", write({"network": {"deniedResolvedAddresses": [deny]}}), "-a", allow)
    assert (done.status, done.stdout.count("deny "), len(done.stderr.splitlines())) == (0, 1, warns)
    assert not warns or all(word in done.stderr for word in (allow, deny, "deniedResolvedAddresses"))
    assert run_check(user_jail, "-c", write({"network": {"deniedDomains": [deny]}}), "-a", allow).stderr == ""


def test_a_path_may_start_with_a_variable(user_jail, folder, keep, write):
    for name in "agent", "bus", "other":
        keep(bind_unix(folder / name))
    options = ["-q", "-c", write({"network": {"allowUnixSockets": ["$AGENT"], "allowedDomains": ["unix:${RUN}/bus"]}})]
    done = user_jail.run("for name in agent bus other; do nc -zU $name; echo $?; done", options=options, cwd=folder,
                         env={"AGENT": f"{folder}/agent", "RUN": str(folder)})
    assert done.stdout.split() == ["0", "0", "1"]


@pytest.mark.parametrize("value", [None, "", "run/a", "*"], ids=repr)
def test_a_variable_that_gives_no_path_drops_an_allow_rule_and_fails_a_deny_rule(user_jail, write, value):
    env = {} if value is None else {"PLACE": value}
    done = run_check(user_jail, "-c", write({"network": {"allowUnixSockets": ["$PLACE", "${PLACE}/"]}}), env=env)
    assert done[:2] == (0, "") and done.stderr.count("is dropped: PLACE") == 2
    done = run_check(user_jail, "-c", write({"network": {"deniedDomains": ["unix:${PLACE}/bus"]}}), env=env)
    assert done[:2] == (125, "") and "PLACE" in done.stderr


@pytest.mark.parametrize("value", ["{}", "{}/", "{}/ ", "{}/.", "/"])
def test_a_variable_means_a_folder_only_if_the_rule_ends_in_a_slash(user_jail, folder, write, value):
    def reaches(network, value):
        return bool(allowed_among(user_jail, [f"unix:{folder}/bus"], "-c", write({"network": network}),
                                  env={"PLACE": value.format(folder)}))

    assert not reaches({"allowUnixSockets": ["$PLACE"]}, value)
    assert reaches({"allowAllUnixSockets": True, "deniedDomains": ["unix:$PLACE"]}, value)
    assert reaches({"allowUnixSockets": ["$PLACE/"]}, value.strip())
    assert not reaches({"allowAllUnixSockets": True, "deniedDomains": ["unix:$PLACE/"]}, value.strip())


def test_a_variable_is_expanded_only_at_the_start_of_a_path_in_a_file(user_jail, write):
    done = run_check(user_jail, "-c", write({"network": {"allowUnixSockets": ["/missing/$A"]}}), env={"A": "/a"})
    assert done[:2] == (0, "allow unix:/missing/$A\n") and "not at its start" in done.stderr
    assert run_check(user_jail, "-a", "unix:$A", env={"A": "/a"}).status == 125


def test_learning_does_not_replace_a_file_with_variables(user_jail, write):
    path = write({"network": {"allowUnixSockets": ["$UNSET"]}})
    done = user_jail.start("echo ran", options=["--learn", path]).finish(may_fail=True)
    assert done[:2] == (125, "") and "variables" in done.stderr and "$UNSET" in Path(path).read_text()


BAD_FILES = {
    "duplicate key": ('{"network": {\n"deniedDomains": ["a.test"],\n"deniedDomains": []}}', "3.*(duplicate|twice)"),
    "line comment": ('{\n// note\n"network": {}}', "2.*comment"),
    "block comment": ('{"network":\n\n/* note */ {}}', "3.*comment"),
    "comma in a list": ('{"network": {\n"allowedDomains": ["a.test",]}}', "2.*comma"),
    "comma in an object": ('{"network": {\n"allowedDomains": [],}}', "2.*comma"),
    "empty": ("", "empty"),
    "blank": (" \n", "empty"),
    "misspelt section": ({"sandbox": {"enabled": True, "netwrok": {}}}, "netwrok.*network"),
    "misspelt holder": ({"sandbx": {"network": {}}}, "sandbx.*sandbox"),
    "section in capitals": ({"Network": {}, "filesystem": {}}, "Network"),
    "misspelt permissions": ({"model": "any", "permisions": {}}, "permisions"),
    "keys with no section": ({"sandbox": {"deniedDomains": []}}, "deniedDomains.*outside"),
    "keys in another section": ({"model": "any", "firewall": {"deniedDomains": []}}, "firewall"),
    "section in another place": ({"permissions": {"network": {"deniedDomains": []}}}, "permissions"),
    "another program's file": ({"name": "app", "version": "1.0.0"}, "no network section"),
    "Markdown fence": (f"```json\n{GOOD}```\n", "line 1.*Markdown.*removing"),
    "closing fence": (f"{GOOD}```\n", "line 6.*Markdown"),
    "no-break space": (GOOD.replace(" ", "\u00a0"), "line 2.*no-break space"),
    "missing comma": ('{"network": {\n"allowedDomains": ["a.test" "b.test"]}}', "2.*comma"),
    "fragment": ('"network": {"allowedDomains": []}', "brace"),
    "cut short": ('{"network": {\n"allowedDomains": [', "2"),
    "a list": ("[]", "object|network"),
    "UTF-16": (GOOD.encode("utf-16"), "."),
    "too large": (GOOD.ljust(SIZE_LIMIT + 1), "4 MiB"),
    "too deep": ("[" * 100000, "."),
    "typo": ({"network": {"deniedDomain": []}}, r"deniedDomain\b.*deniedDomains"),
    **{key: ({"network": {key: 1}}, key) for key in ("denyRead", "mitmProxy", "httpProxyPort")},
    "section is a list": ({"network": []}, "network"),
    "text for a list": ({"network": {"deniedDomains": "a.test"}}, "deniedDomains"),
    "number for a rule": ({"network": {"deniedDomains": [1]}}, "deniedDomains"),
    "text for a boolean": ({"network": {"allowAllUnixSockets": "false"}}, "allowAllUnixSockets"),
    "URL for a rule": ({"network": {"allowedDomains": ["https://a.test/"]}}, r"(?<!/)a\.test"),
    "NUL in a rule": ({"network": {"allowedDomains": ["*\0.a.test"]}}, r"holds \\u0000.*removing"),
    "port out of range": ({"network": {"allowLocalPorts": [65536]}}, "65536|65535"),
    "fraction for a port": ({"network": {"allowLocalPorts": [80.5]}}, "allowLocalPorts"),
    "typo in parentProxy": ({"network": {"parentProxy": {"htps": "http://a.test"}}}, "htps"),
    "bad WebFetch rule": ({"network": {}, "permissions": {"deny": ["WebFetch(domain:a..test)"]}}, r"a\.\.test"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_stops_the_run_and_names_the_cause(user_jail, write, case):
    content, clue = BAD_FILES[case]
    message = refusal(user_jail, write(content))
    assert re.search(clue, message, re.DOTALL | re.IGNORECASE), message


def test_a_file_that_cannot_be_read_stops_the_run(user_jail, folder, write):
    Path(write(GOOD)).chmod(0o600)
    for path, clue in [(f"{folder}/missing", "ENOENT|No such"), (f"{folder}/settings.json", "EACCES|Permission"),
                       (str(folder), "EISDIR|directory|folder"), ("/dev/zero", "4 MiB")]:
        assert re.search(clue, refusal(user_jail, path))
