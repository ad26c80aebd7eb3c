"""Settings files, in the shapes of Claude Code and of sandbox-runtime."""
import json
import re
import shutil
from pathlib import Path

import pytest

from world.check import allowed_among, run_check
from world.internet import OTHER, WEB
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


@pytest.mark.parametrize("extra, warnings", [
    ({"filesystem": {"denyRead": ["~/.ssh"]}}, 1), ({"credentials": {"files": ["a"]}}, 1), ({"filesystem": {}}, 0),
    ({"filesystem": {"allowWrite": ["."]}, "credentials": {"files": ["a"]}}, 1), ({"model": "any"}, 0)], ids=str)
@pytest.mark.parametrize("nested", [False, True], ids=["network", "sandbox.network"])
def test_a_section_that_jaild_does_not_enforce_gets_one_warning(user_jail, write, extra, warnings, nested):
    content = {"network": {}, **extra}
    done = user_jail.run(["true"], options=["-c", write({"sandbox": content} if nested else content)])
    assert (done.status, len(done.stderr.splitlines()), "network" in done.stderr) == (0, warnings, bool(warnings))


BAD_FILES = {
    "duplicate key": ('{"network": {\n"deniedDomains": ["a.test"],\n"deniedDomains": []}}', "3.*(duplicate|twice)"),
    "line comment": ('{\n// note\n"network": {}}', "2.*comment"),
    "block comment": ('{"network":\n\n/* note */ {}}', "3.*comment"),
    "comma in a list": ('{"network": {\n"allowedDomains": ["a.test",]}}', "2.*comma"),
    "comma in an object": ('{"network": {\n"allowedDomains": [],}}', "2.*comma"),
    "empty": ("", "empty"),
    "blank": (" \n", "empty"),
    "no section": ('{"sandbox": {"enabled": true}}', "network"),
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
    "NUL in a rule": ({"network": {"allowedDomains": ["*\0.a.test"]}}, "."),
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
