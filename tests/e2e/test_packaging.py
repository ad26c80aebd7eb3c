"""What a user installs: the package, a clone, the release archive, and the files that come with them."""
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest

from world import JAILD, services
from world.check import run_check
from world.named import Named
from world.net import attempt, dial, exchange
from world.remote import python
from world.terminal import Terminal

ROOT = Path(__file__).parents[2]
PACKAGING = ROOT / "packaging"


def output(*argv, **settings):
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE, **settings).stdout


@pytest.fixture(scope="module")
def deb():
    """The package, which lintian has passed. It is not optimised, to save time."""
    folder = services.new_folder()
    output(PACKAGING / "debian/build-package", folder, env={**os.environ, "DEB_CFLAGS_APPEND": "-Og -g0"})
    [package] = folder.glob("*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(deb):
    output("dpkg-deb", "--extract", deb, deb.with_name("root"))
    return deb.with_name("root") / "usr"


@pytest.fixture(scope="module")
def clone():
    """A clone of the last commit, configured in its build/."""
    folder = services.new_folder()
    (folder / "gitconfig").write_text("[safe]\ndirectory = *\n")  # The checkout may belong to anyone.
    output("git", "clone", "-q", ROOT, folder / "jaild",
           env={**os.environ, "GIT_CONFIG_GLOBAL": str(folder / "gitconfig")})
    output("meson", "setup", "--buildtype=plain", "-Dunit_tests=disabled", "build", cwd=folder / "jaild")
    return folder / "jaild"


def assert_does_the_main_job(jail, binary, serve):
    def inside(up, denied):
        return exchange(dial(up), "packed"), attempt(denied)

    up, denied = serve(), serve()
    done = jail.spawn([binary, "run", "--allow", up.rule, "--", *python(inside, up.port, denied.port)]).finish()
    assert (done.status, done.stdout) == (0, "('packed', 'EACCES')\n") and f"--allow {denied.rule}" in done.stderr
    assert (up.connections(), denied.connections()) == (1, 0)


def test_the_package_does_the_main_job(jail, unpacked, serve):
    assert_does_the_main_job(jail, unpacked / "bin/jaild", serve)


def test_the_package_holds_the_tools_the_manual_and_the_files_that_jaild_names(deb, unpacked):
    tools = ["jaild", "jaild-seccomp-profile", "jaild-shell"]
    assert sorted(path.name for path in (unpacked / "bin").iterdir() if os.access(path, os.X_OK)) == tools
    files = [*(f"man/man1/{tool}.1.gz" for tool in tools), "man/man5/jaild-policy.5.gz", "man/man7/jaild-files.7.gz",
             "man/man1/jaild-agent.1.gz", "man/man7/jaild-jails.7.gz", "jaild/apparmor/jaild",
             "jaild/settings.schema.json", "bash-completion/completions/jaild", "zsh/vendor-completions/_jaild"]
    assert [name for name in files if not (unpacked / "share" / name).is_file()] == []
    assert b" /usr/share/jaild/apparmor/jaild " in (unpacked / "bin/jaild").read_bytes()
    assert output(unpacked / "bin/jaild", "--version") == "jaild " + output("dpkg-deb", "--field", deb, "Version")


def test_the_package_holds_the_files_for_containers(unpacked):
    for name in "apparmor/jaild-container", "container/devcontainer.json", "container/Containerfile.dev":
        assert (unpacked / "share/jaild" / name).read_bytes() == (PACKAGING / name).read_bytes()


# A host is a mount namespace whose dpkg knows this machine's packages, but none of their files. Its AppArmor is two
# stand-ins, so no profile is ever loaded. The parser records what it would load or unload, and like the real one cannot
# read a profile whose ABI is missing.
HOST = """mkdir layers; mount -n -t tmpfs layers layers; mkdir layers/upper layers/work
    cp /var/lib/dpkg/status layers
    mount -n -t overlay -o lowerdir=/usr,upperdir=layers/upper,workdir=layers/work usr /usr
    for place in /var /etc/apparmor.d /proc/sys/kernel; do mount -n -t tmpfs host $place; done
    mkdir -p /var/lib/dpkg /var/log /usr/lib/sysctl.d; rm -f /usr/lib/sysctl.d/*; mv layers/status /var/lib/dpkg
    echo '#!/bin/sh' | tee /usr/bin/aa-enabled >/usr/sbin/apparmor_parser
    echo 'for profile; do :; done; [ -f $profile ] && [ -f /etc/apparmor.d/abi/4.0 ] || exit 1
        [ $1 = --skip-kernel-load ] || { echo $1 $profile >&3; [ ! -e /var/kernel-refuses ]; }
    ' >>/usr/sbin/apparmor_parser
    exec 3>&1 >&2
    link() { echo "link: $(readlink /etc/apparmor.d/jaild)" >&3; }
"""
APPARMOR_4 = "mkdir /etc/apparmor.d/abi; touch /etc/apparmor.d/abi/4.0"
RESTRICTION = "echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
RESTRICTION_AT_BOOT = "echo 'kernel.apparmor_restrict_unprivileged_userns = 1' >/usr/lib/sysctl.d/10-apparmor.conf"
APPARMOR_OFF = "echo 'exit 1' >>/usr/bin/aa-enabled"
INSTALL = 'dpkg --install "$0"'
LOAD, UNLOAD = "--replace /etc/apparmor.d/jaild", "--remove /etc/apparmor.d/jaild"
LINK, NO_LINK = "link: /usr/share/jaild/apparmor/jaild", "link: "
HOSTS = {
    "Ubuntu 24.04": ([APPARMOR_4, RESTRICTION], [LOAD, LINK, LOAD, UNLOAD, NO_LINK]),
    "a kernel that refuses": ([APPARMOR_4, RESTRICTION, "touch /var/kernel-refuses"],
                              [LOAD, LINK, LOAD, UNLOAD, NO_LINK]),
    "an image of Ubuntu 24.04": ([APPARMOR_4, RESTRICTION_AT_BOOT, APPARMOR_OFF], [LINK, NO_LINK]),
    "Ubuntu 22.04 with a newer kernel": ([RESTRICTION], [NO_LINK, NO_LINK]),
    "Debian 12": ([], [NO_LINK, NO_LINK]),
    "Debian 13": ([APPARMOR_4], [NO_LINK, NO_LINK]),
    "no AppArmor": ([RESTRICTION, "rm /usr/bin/aa-enabled /usr/sbin/apparmor_parser"], [NO_LINK, NO_LINK]),
}


def on_a_host(deb, folder, *commands):
    """Returns what was recorded, line by line. A command that fails, such as dpkg, fails the test."""
    return output("unshare", "--mount", "sh", "-ec", "\n".join([HOST, *commands]), deb, cwd=folder).splitlines()


@pytest.mark.parametrize("host", HOSTS)
def test_the_package_loads_its_apparmor_profile_where_that_is_needed_and_can_be_read(deb, folder, host):
    setting_up, expected = HOSTS[host]
    assert on_a_host(deb, folder, *setting_up, INSTALL, "link", INSTALL, "dpkg --purge jaild", "link") == expected


def test_the_package_leaves_the_administrators_own_profile_alone(deb, folder):
    assert on_a_host(deb, folder, APPARMOR_4, RESTRICTION, "echo own >/etc/apparmor.d/jaild", INSTALL,
                     "dpkg --purge jaild", "cat /etc/apparmor.d/jaild >&3") == ["own"]


def test_the_package_loads_its_profile_when_apparmor_4_comes_later(deb, folder):
    abi = "/etc/apparmor.d/abi/4.0"
    control = "Package: newer-apparmor\nVersion: 4\nArchitecture: all\nMaintainer: test\nDescription: a stand-in\n"
    for name, text in {abi: "", "/DEBIAN/conffiles": f"{abi}\n", "/DEBIAN/control": control}.items():
        Path(f"{folder}/apparmor{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"{folder}/apparmor{name}").write_text(text)
    output("dpkg-deb", "--build", folder / "apparmor")
    assert on_a_host(deb, folder, RESTRICTION, INSTALL, "link", "dpkg --install apparmor.deb",
                     "link") == [NO_LINK, LOAD, LINK]


def test_a_build_from_a_clone_does_the_main_job(user_jail, clone, serve):
    output("meson", "compile", "-C", clone / "build")
    assert_does_the_main_job(user_jail, clone / "build/jaild", serve)


def test_the_release_archive_holds_every_file_of_the_clone(clone):
    output("meson", "dist", "-C", clone / "build", "--no-tests", "--formats", "gztar")
    [path] = (clone / "build/meson-dist").glob("jaild-*.tar.gz")
    with tarfile.open(path) as archive:
        packed = {member.name.partition("/")[2] for member in archive if not member.isdir()}
    assert packed == set(output("git", "ls-files", cwd=clone).splitlines())


# Each shell starts with only jaild's completion added. Ctrl-T prints the line as it stands, and clears it.
STARTUP = {
    "bash": """. /usr/share/bash-completion/bash_completion; . "$FROM/jaild.bash"
        bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'
        bind -x '"\\C-t": echo "line=[$READLINE_LINE]"; READLINE_LINE='""",
    "zsh": """fpath=("$FROM" $fpath); autoload compinit; compinit -u -D; bindkey -e; PS1='prompt> '; LISTMAX=999
        unsetopt list_ambiguous; show() { print -r "line=[$BUFFER]"; BUFFER= }; zle -N show; bindkey '^T' show""",
}


@pytest.fixture(params=STARTUP)
def complete(request, user_jail, keep, folder):
    """complete(text) types the text and a tab into a real shell, and returns the words shown and the new line."""
    shell = request.param
    for source in (PACKAGING / "completions").iterdir():
        (folder / source.name).write_bytes(source.read_bytes())
    (folder / "policy.json").touch()
    (folder / ".zshrc").write_text(f"cd {folder}; FROM={folder}; {STARTUP[shell]}\n")
    start = {"bash": ["bash", "--rcfile", folder / ".zshrc", "-i"], "zsh": [f"ZDOTDIR={folder}", "zsh", "-d", "-i"]}
    screen = keep(Terminal(user_jail, ["env", "TERM=vt100", *start[shell]]))
    screen.resize(100, 200)

    def press_tab(text):
        screen.type(text + "\t\x14")
        shown, line = screen.expect(r"([\s\S]*?)line=\[(jaild.*?)\]").groups()
        return set(re.sub(r"\x1b\[[\d;?]*\w|[\0-\x1f]", " ", shown).split()), line.rstrip()

    screen.expect(r"prompt> |\$ ")
    return press_tab


def test_completion_offers_every_command_and_option_of_the_help(complete):
    usage = output(JAILD, "--help")
    commands = set("|".join(re.findall(r"^(?:usage:)? +jaild ([a-z|]+)", usage, re.MULTILINE)).split("|"))
    assert {"run", "doctor", "forget", "watch"} <= commands <= complete("jaild ")[0]
    offered = set().union(*(complete(f"jaild {command} -")[0] for command in ("", "run", "probe", "list", "trust")))
    options = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))
    assert {"-a", "--wait", "--version"} <= options and options - offered == set()


def test_completion_knows_values_and_the_jailed_command(complete):
    for typed, added in [
        ("jaild do", "ctor"), ("jaild run --on-deny k", "ill"), ("jaild run --on-deny=f", "ail"),
        ("jaild check -c pol", "icy.json"), ("jaild run -a loc", "alhost:"), ("jaild check --hi", ""),
        ("jaild run -a localhost:80 --hi", "de-host-ports"), ("jaild run -a localhost:80 -- whoam", "i"),
        ("jaild run -q whoam", "i"), ("jaild run --log=a -a db:1 -- cat pol", "icy.json"), ("jaild run cat --hi", ""),
        ("jaild check --confin", "e-files"), ("jaild check --deny-read pol", "icy.json"), ("jaild check wr", "ite:"),
        ("jaild run --allow-write a whoam", "i"), ("jaild run --confine-files whoam", "i"),
        ("jaild run --report-to c", "aller"), ("jaild run --if-jailed r", "un"), ("jaild run --name a whoam", "i"),
        ("jaild check --deny-quietly loc", "alhost:"), ("jaild agent -q -- cl", "aude"), ("jaild agent --if", ""),
        ("jaild agent --rep", "ort-to"), ("jaild start dev --on-deny a", "sk"), ("jaild start --na", ""),
        ("jaild start dev --hi", "de-host-ports"), ("jaild exec dev whoam", "i"), ("jaild exec dev -- whoam", "i"),
        ("jaild exec dev --keep-fd 3 -- cat pol", "icy.json"), ("jaild exec dev --k", "eep-fd"),
        ("jaild exec dev cat --k", ""), ("jaild allow dev db:1 loc", "alhost:"), ("jaild watch dev --j", "son"),
        ("jaild tr", "ust"), ("jaild trust --f", "orget"), ("jaild check --no-con", "fine-files"),
        ("jaild run --pro", "xy-env"), ("jaild start dev --no-ch", "eck-tls-name"),
    ]:
        assert complete(typed)[1].removesuffix("=") == typed + added


def test_completion_knows_the_names_of_jails(complete, user_jail, keep):
    name = keep(Named(user_jail)).name
    for command in "exec", "exec --keep-fd 3", "stop", "status --json", "allow", "deny", "forget", "publish", "watch":
        assert complete(f"jaild {command} j")[1] == f"jaild {command} {name}"
    for typed in "jaild start j", f"jaild stop {name} j":
        assert complete(typed)[1] == typed


def network(**keys):
    return [{"network": keys}, {"sandbox": {"network": keys}}]


def each(key, *values):
    return [document for value in values for document in network(**{key: value})]


def each_item(key, *items):
    return each(key, *([item] for item in items))


GOOD = [
    *network(), {"network": {}, "sandbox": True, "permissions": {"allow": ["Bash(ls)", 1]}, "other": None},
    *each_item("allowedDomains", "localhost", " Example.TEST. ", "db:5432", "*.example.test:80-90", "*", "*:443", "::1",
               "[::1]:80", "10.0.0.0/8:65535", "fd00::/8", "[fd00::/8]:1", "_a.test", "unix:/a b/", "unix:*",
               "unixgram:*", "unixgram:514", "udp:localhost:8125", "udp:[fd00::/8]:53", "udp:53", "FETCH a.test",
               "* *.a.test:1-65535/b/**"),
    *each_item("deniedDomains", "example.test"), *each_item("deniedResolvedAddresses", "10.0.0.0/8"),
    *each_item("quietlyDeniedDomains", "*.example.test:443", "unix:/a"),
    *each("allowLocalhostConnections", True, False, [], [1, "65535", "80-90"]), *each("allowLocalPorts", True, [80]),
    *each_item("allowUnixSockets", "/run/a.sock", "~/sockets/", "unix:/a", "*"), *each("allowAllUnixSockets", False),
    *each("parentProxy", {}, {"http": "http://u:p@proxy.test:3128/", "https": "proxy.test", "noProxy": "a,b"},
          {"noProxy": ["a"]}),
    *each_item("publish", 3000, "8080:80", "0.0.0.0:80:81", "[::]:80", "localhost:80", "3000-9999"),
    *network(allowLocalBinding=True, allowMachLookup=[], strictAllowlist=True, deniedDomainReasons={}, default="deny"),
    *network(allow=["a.test"], ask=[{"domain": "b.test"}], deny=[{"domain": ["c.test"], "methods": ["POST"]}]),
    *network(tlsTerminate={}, denyWrite=["a.test/b"]), *each_item("deniedDomains", "logs.*.a.test"),
    {}, {"sandbox": {}}, {"model": "any"}, {"filesystem": {}}, *each("allowManagedDomainsOnly", True, False),
    *each_item("allowUnixSockets", "$UNSET", "unix:${UNSET}/bus"), *each_item("allowedDomains", "unix:$UNSET/"),
]
BAD = [
    [], {"sandbox": 1}, {"network": None}, {"network": []}, {"allowedDomains": []},
    {"network": {}, "permissions": {"deny": "all"}}, {"network": {}, "sandbox": {"network": {"typo": 1}}},
    *network(allowDomains=[]), *network(httpProxyPort=8080), *each("allowedDomains", "example.test", None),
    *each_item("allowedDomains", "", "https://example.test", "5432", 5432, "b\u00fccher.test", "a b", "a,b", "a:0",
               "a:65536", "a:http", ".a.test", "a.*.test", "a.test/path", "/run/a", "unix:a", "unix:/run/*", None),
    *each_item("deniedDomains", "a:0", "unixgram:/a", "udp:a", "udp:a:1-2"),
    *each_item("deniedResolvedAddresses", True),
    *each_item("quietlyDeniedDomains", "a:0"), *each("quietlyDeniedDomains", "a.test"), {"quietlyDeniedDomains": []},
    *each("allowLocalhostConnections", "yes", 80), *each_item("allowLocalPorts", 0, 65536, "80-", "http", 1.5),
    *each_item("allowUnixSockets", "a.sock", "/run/*", 1), *each("allowAllUnixSockets", "true"),
    *each("parentProxy", "http://proxy.test", {"http": 1}, {"https": "socks5://proxy.test"}, {"ftp": "a"}),
    *each("publish", 3000), *each_item("publish", 0, "80:65536", "example.test:80", "1:2:3", "1-2:3"),
    *each("allowManagedDomainsOnly", "true"), *each_item("allowUnixSockets", "$", "${A", "${A:-/a}", "$1", "$A/*"),
    *each_item("allowedDomains", "$HOST"),
]


@pytest.fixture(scope="module")
def schema():
    text = json.loads((PACKAGING / "settings.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(text)
    return jsonschema.Draft202012Validator(text)


@pytest.mark.parametrize("kind", ["samples", "good", "bad"])
def test_the_schema_agrees_with_jaild(user_jail, folder, schema, kind):
    def verdicts(document):
        (folder / "settings.json").write_text(json.dumps(document))
        return run_check(user_jail, "-c", folder / "settings.json").status, schema.is_valid(document)

    samples = [json.loads(path.read_text()) for path in (ROOT / "tests/settings").glob("*.json")]
    documents = {"samples": samples, "good": GOOD, "bad": BAD}[kind]
    expected = (125, False) if kind == "bad" else (0, True)
    assert documents and [(document, got) for document in documents if (got := verdicts(document)) != expected] == []


def section(name, *contents):
    return [document for content in contents for document in ({name: content}, {"sandbox": {name: content}})]


GOOD_FILES = [
    *section("filesystem", {}, {"allowWrite": [".", "~"], "denyWrite": ["**/*.pem"], "allowRead": [" ~/a"]},
             {"denyRead": [{"path": "a"}, {"path": "$a[1]", "literal": True}]}, {"disabled": True},
             {"default": "allow", "allowGitConfig": True, "allowManagedReadPathsOnly": False},
             {"allow": ["a"], "ask": [{"path": "b"}], "deny": [{"path": ["c", "d"], "access": "write"}]}),
    *section("credentials", {"preset": "none"}, {"preset": "standard"}),
    *section("credentials", {"files": [{"path": "~/a", "mode": "mask", "extract": "(.*)"}], "sigv4": {}},
             {"envVars": [{"name": "A_1", "mode": "deny"}], "allowPlaintextInject": True, "awsPairs": []}),
    {"mandatoryDenySearchDepth": 10},
]
BAD_FILES = [
    *section("filesystem", [], {"denyReads": []}, {"denyRead": "a"}, {"disabled": 1}, {"default": "ask"},
             *({"denyWrite": [entry]} for entry in [1, " ", "$HOME", "~a", {}, {"path": "$a"}, {"path": "a", "b": 1}])),
    *section("credentials", {"preset": "all"}, {"file": []}, {"files": ["a"]}, {"files": [{"path": "a"}]},
             {"envVars": [{"name": "A", "mode": "allow"}]}, {"envVars": [{"name": "AWS_*", "mode": "deny"}]}),
    {"mandatoryDenySearchDepth": 0},
]


@pytest.mark.parametrize("documents, is_good", [(GOOD_FILES, True), (BAD_FILES, False)], ids=["good", "bad"])
def test_the_schema_agrees_with_jaild_on_file_rules(user_jail, folder, schema, documents, is_good):
    def verdicts(document):
        (folder / "settings.json").write_text(json.dumps(document))
        statuses = [run_check(user_jail, "-c", "settings.json", *flag, cwd=folder).status
                    for flag in (["--no-confine-files"], ["--confine-files"])]
        return *statuses, schema.is_valid(document)

    expected = (0, 0 if is_good else 125, is_good)
    assert [(document, got) for document in documents if (got := verdicts(document)) != expected] == []


def test_the_schema_has_the_keys_of_the_manual(schema):
    manual = (ROOT / "docs/jaild-policy.5.scd").read_text().partition("# SETTINGS FILES")[2].partition("\n# ")[0]
    headings = " ".join(re.findall(r"^(\*.*\*)\n\t", manual, re.MULTILINE))
    assert set(schema.schema["$defs"]["network"]["properties"]) == set(re.findall(r"\w+", headings))


def test_the_apparmor_profile_compiles_as_far_as_the_parser_knows_its_language():
    """Nothing is loaded. A parser before 4.0 knows neither that ABI nor the userns rule, so it gets the rest."""
    def parse(text, *options):
        return subprocess.run(["apparmor_parser", "--skip-kernel-load", "--skip-cache", *options], input=text,
                              text=True, capture_output=True)

    profile = (PACKAGING / "apparmor/jaild").read_text()
    assert "\n  userns,\n" in profile
    if not Path("/etc/apparmor.d/abi/4.0").exists():
        profile = profile.replace("abi/4.0", "abi/3.0").replace("  userns,\n", "")
    assert parse(profile).returncode == 0 and parse(profile, "--names").stdout == "jaild\n"
    assert parse(profile.replace("unconfined", "misspelt")).returncode != 0
    attachment = re.search(r"^profile jaild (\S+)", profile, re.MULTILINE)[1]
    assert output("bash", "-c", f"echo {attachment}").split() == ["/usr/bin/jaild", "/usr/local/bin/jaild"]


def test_the_apparmor_profile_for_containers_compiles_under_the_name_that_the_dev_container_asks_for():
    """Nothing is loaded. The parser is told that the kernel has every feature of the profile's ABI."""
    def parse(*options):
        return output("apparmor_parser", "--skip-kernel-load", "--skip-cache", "--Werror", *options,
                      "--kernel-features=/etc/apparmor.d/abi/3.0", PACKAGING / "apparmor/jaild-container")

    parse()
    dev_container = json.loads(re.sub(r"(?m)^//.*", "", (PACKAGING / "container/devcontainer.json").read_text()))
    assert f"--security-opt=apparmor={parse('--names').strip()}" in dev_container["runArgs"]
