"""With file rules, the user's stores of keys are hidden, and temporary files lie in a folder of the project's own."""
import json
import os
import stat

import pytest

from world import USER
from world.files import OLD, Workspace
from world.internet import WEB
from world.net import wait_until

STORES = [".ssh/id_ed25519", ".ssh/config", ".ssh/keys/deploy", ".gnupg/private-keys-v1.d/a.key", ".aws/credentials",
          ".azure/msal_token_cache.json", ".config/gcloud/credentials.db", ".kube/config", ".docker/config.json",
          ".git-credentials", ".m2/settings.xml", ".netrc", ".pypirc", ".cargo/credentials.toml",
          ".gem/credentials", ".local/share/keyrings/login.keyring", ".mozilla/firefox/a/logins.json",
          ".config/google-chrome/Default/Cookies", ".claude/.credentials.json", ".codex/auth.json", ".vault-token"]
PUBLIC = [".ssh/known_hosts", ".ssh/id_ed25519.pub", ".ssh/allowed_signers", ".cargo/bin/cargo",
          ".docker/cli-plugins/docker-compose", ".claude/CLAUDE.md"]


def readable(work, names, *options, **settings):
    script = 'for name; do cat "$name" >/dev/null 2>&1 && echo "$name"; done; true'
    paths = [str(work.path(name)) for name in names]
    found = work.run(["sh", "-c", script, "sh", *paths], options=options, **settings).stdout.split()
    return [name for name, path in zip(names, paths) if path in found]


def test_the_stores_are_hidden_and_what_is_public_is_not(work):
    stores, public = ([f"~/{name}" for name in names] for names in (STORES, PUBLIC))
    work.make(*stores, *public, text="token = secret\n")
    assert readable(work, stores + public) == public
    assert readable(work, stores + public, "--allow-write", "~") == public
    assert readable(work, stores, "--allow-read", "~/.aws") == ["~/.aws/credentials"]
    work.make("none.json", text=json.dumps({"credentials": {"preset": "none"}}))
    assert readable(work, stores, "-c", "none.json") == stores
    assert work.jail.run(["cat", work.path(stores[0])], env=work.env).stdout == "token = secret\n"


@pytest.mark.parametrize("mode, shown", [(0o644, "registry = a\n"), (0o600, "")])
def test_under_another_user_no_copy_is_made_of_what_that_user_may_not_read(root_jail, folder, mode, shown):
    work = Workspace(root_jail, folder)
    work.make("../outside/roots", text="registry = a\ntoken = secret\n")
    work.path("../outside/roots").chmod(mode)
    work.path("~/.npmrc").symlink_to(work.path("../outside/roots"))
    done = work.run(["cat", work.path("~/.npmrc")], options=["--user", USER],
                    env={"NPM_CONFIG_USERCONFIG": str(work.path("~/.npmrc"))})
    assert done.stdout == shown


def test_an_exception_for_a_folder_above_shows_no_store(work):
    work.make("~/.aws/credentials", "~/diary")
    assert readable(work, ["~/.aws/credentials", "~/diary"], "--allow-read", "~") == ["~/diary"]


@pytest.mark.parametrize("variable, value, name", [
    ("GNUPGHOME", "gpg", "gpg/key"), ("KUBECONFIG", "a:@/b", "b"), ("XDG_CONFIG_HOME", "config", "config/hub"),
    ("CARGO_HOME", "cargo", "cargo/credentials.toml"), ("CLAUDE_CONFIG_DIR", "claude", "claude/.credentials.json"),
    ("AWS_SHARED_CREDENTIALS_FILE", "aws", "aws")])
def test_a_store_is_hidden_where_its_variable_has_moved_it(work, variable, value, name):
    name = f"../outside/{name}"
    work.make(name)
    assert readable(work, [name]) == [name]
    assert readable(work, [name], env={variable: f"@/{value}".replace("@", str(work.outside))}) == []


def test_a_store_is_hidden_behind_its_links(work):
    names = ["../outside/aws/credentials", "../outside/id_rsa", "../outside/kube", "../outside/plain"]
    work.make(*names, "~/.aws -> ../outside/aws", "~/.ssh/id_rsa -> ../../outside/id_rsa",
              "~/.kube/config -> ../../outside/kube")
    assert readable(work, [*names, "~/.aws/credentials", "~/.ssh/id_rsa"]) == ["../outside/plain"]


def test_a_tool_keeps_its_settings_and_loses_only_its_token(work):
    settings = "init-author-name=Ann\nregistry=https://mirror.test/\nignore-scripts=true\n"
    work.make("~/.npmrc", text=settings + "//mirror.test/:_authToken=secret\n")
    work.make("~/.config/pip/pip.conf", text="[global]\nindex-url = https://me:secret@mirror.test/\n")
    script = "cat ~/.npmrc; npm config get ignore-scripts; python3 -m pip config get global.index-url"
    assert work.run(script, options=["-q"]).stdout == settings + "true\nhttps://mirror.test/\n"
    assert "secret" in work.run("cat ~/.npmrc", options=["--allow-read", "~/.npmrc"]).stdout
    assert work.run("cat ~/.npmrc", options=["--deny-read", "~/.npmrc"]).stdout == ""
    assert work.run("echo >> ~/.npmrc", options=["--allow-write", "~"]).status != 0


def test_a_login_on_the_host_does_not_reach_a_jail_that_runs(work):
    work.make("~/.npmrc", text="a=1\n")
    steps = work.steps()
    work.shell("echo _authToken=secret >> ~/.npmrc; mkdir -p ~/.config/gh; echo secret > ~/.config/gh/hosts.yml")
    steps.expect({"read ~/.npmrc": "a=1\n"})
    wait_until(lambda: steps.do("read ~/.config/gh/hosts.yml") == "")


HINT = 'ssh-add it to an ssh-agent outside, and start the jail with --allow "unix:$SSH_AUTH_SOCK"'
SIGN = "git -c gpg.format=ssh -c user.signingkey=$HOME/.ssh/id_ed25519.pub commit -qS --allow-empty -m Signed"


def start_ssh_agent(work, socket=None):
    socket = socket or work.outside / "agent"
    work.jail.spawn(["ssh-agent", "-D", "-a", socket]).stdout.readline()
    work.env["SSH_AUTH_SOCK"] = str(socket)
    work.shell("ssh-add -q ~/.ssh/id_ed25519")
    return f"unix:{socket}"


def test_a_signature_that_fails_for_a_hidden_key_says_how_to_use_ssh_agent(work):
    work.shell("git init -q")
    assert work.run("printenv SSH_AUTH_SOCK").stdout == ""
    work.shell("mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519")
    without_agent = work.run(SIGN)
    rule = start_ssh_agent(work)
    for result in without_agent, work.run(SIGN):
        assert result.status != 0 and result.stderr.count(HINT) == 1 and "hidden from ssh-keygen" in result.stderr
    assert work.run(SIGN, allow=[rule]) == (0, "", "")
    assert "BEGIN SSH SIGNATURE" in work.shell("git cat-file commit HEAD")


def test_an_ssh_agent_among_the_keys_is_denied_with_a_line_and_can_be_allowed_later(work):
    work.shell("mkdir -p ~/.ssh/agent; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; echo key > ~/.ssh/agent/key")
    rule = start_ssh_agent(work, work.home / ".ssh/agent/socket")
    running = work.start("ssh-add -l; echo 0; read -r; ssh-add -l; cat ~/.ssh/agent/key", options=["--name", "keys"])
    running.hear()
    assert f"denied {rule} to ssh-add" in running.stderr_so_far()
    work.shell(f"jaild allow keys {rule}")
    result = running.finish(b"\n")
    assert result.stdout.endswith("(ED25519)\n") and "key: Permission denied" in result.stderr


def test_ssh_says_the_same_and_logs_in_through_the_agent(user_jail, folder, far_sshd, site):
    work = Workspace(user_jail, folder)
    work.shell(f"mkdir ~/.ssh; cp {site}/id ~/.ssh/id_ed25519; cp {site}/known_hosts ~/.ssh")
    login = f"ssh -oBatchMode=yes -oUserKnownHostsFile=$HOME/.ssh/known_hosts -i ~/.ssh/id_ed25519 {WEB} echo in"
    refused = work.run(login, allow=[f"{WEB}:22"])
    assert refused[:2] == (255, "") and HINT in refused.stderr
    admitted = work.run(login, allow=[f"{WEB}:22", start_ssh_agent(work)])
    assert admitted[:2] == (0, "in\n") and "jaild:" not in admitted.stderr


@pytest.fixture
def gpg(work):
    """An agent on the host, and a key."""
    work.make("~/.gnupg/")
    work.path("~/.gnupg").chmod(0o700)
    work.shell("gpg -q --batch --passphrase '' --quick-gen-key a@a.test ed25519; echo text > note")
    yield work
    work.shell("gpgconf --kill gpg-agent")


def test_gpg_is_told_that_its_keys_are_hidden(gpg):
    result = gpg.run("gpg --batch --sign note")
    assert result.status != 0 and "hidden, as it holds keys" in result.stderr and "ssh-agent" in result.stderr


def test_without_file_rules_a_denied_gpg_leaves_the_hosts_agent_alone(gpg):
    socket = gpg.path("~/.gnupg/S.gpg-agent")
    before = socket.stat().st_ino, gpg.shell("gpg-connect-agent 'getinfo pid' /bye")
    place = {"cwd": gpg.project, "env": gpg.env}
    assert gpg.jail.run("gpg --batch --sign note", allow=[f"unix:{socket}"], **place).status == 0
    denied = gpg.jail.run("gpg --batch --yes --sign note", **place)
    assert denied.status != 0 and f"denied unix:{socket}" in denied.stderr
    assert (socket.stat().st_ino, gpg.shell("gpg-connect-agent 'getinfo pid' /bye")) == before


@pytest.mark.parametrize("name", [".gemini/settings.json", "opencode.json", ".claude/launch.json", ".cursor/mcp.json"])
def test_other_agents_settings_are_protected(work, name):
    work.make(name, "plain")
    work.expect({f"write {name}": "EACCES", "write plain": "ok"})
    assert work.text(name) == OLD


def temporary(work, script="true", *options, **settings):
    result = work.run(["sh", "-ec", f'{script}; echo "$TMPDIR"'], options=options, **settings)
    assert result.status == 0, result
    return type(work.top)(result.stdout.splitlines()[-1])


def test_temporary_files_lie_on_the_host_and_stay(work):
    work.make("draft")
    folder = temporary(work, 'mv draft "$TMPDIR"')
    status = folder.stat()
    assert (folder / "draft").read_text() == OLD and len(str(folder)) < 50
    assert (stat.S_IMODE(status.st_mode), status.st_uid) == (0o700, work.owner)
    assert temporary(work, 'test -f "$TMPDIR/draft"') == folder


def test_temporary_files_take_the_space_of_the_hosts_and_no_memory_of_the_jails(work):
    folder = temporary(work, 'head -c 1M /dev/zero > "$TMPDIR/large"')
    assert (folder / "large").stat().st_dev in (os.stat("/tmp").st_dev, os.stat("/var/tmp").st_dev)


def test_another_projects_temporary_files_are_hidden(work):
    first = temporary(work, 'echo secret > "$TMPDIR/note"')
    for options in [], ["--allow-write", first.parents[1]]:
        script = f"! cat {first}/note && ! touch {first}/new && ! ls {first.parent} | grep {first.name}"
        assert temporary(work, script, *options, cwd=work.outside, env={"TMPDIR": "/none"}) != first
    assert os.listdir(first) == ["note"]


def test_the_callers_folder_stays_if_a_rule_makes_it_writable(work):
    env = {"TMPDIR": str(work.outside)}
    assert temporary(work, "mktemp", env=env) != work.outside and not os.listdir(work.outside)
    assert temporary(work, "mktemp", "--allow-write", "../outside", env=env) == work.outside
    assert len(os.listdir(work.outside)) == 1
