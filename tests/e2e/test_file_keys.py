"""With file rules, the user's stores of keys are hidden, and temporary files lie in a folder of the project's own."""
import json
import os
import stat

import pytest

from world.files import OLD, Workspace

STORES = [".ssh/id_ed25519", ".ssh/config", ".ssh/keys/deploy", ".gnupg/private-keys-v1.d/a.key", ".aws/credentials",
          ".azure/msal_token_cache.json", ".config/gcloud/credentials.db", ".kube/config", ".docker/config.json",
          ".git-credentials", ".config/gh/hosts.yml", ".netrc", ".npmrc", ".pypirc", ".cargo/credentials.toml",
          ".gem/credentials", ".local/share/keyrings/login.keyring", ".mozilla/firefox/a/logins.json",
          ".config/google-chrome/Default/Cookies", ".claude/.credentials.json", ".codex/auth.json", ".vault-token"]
PUBLIC = [".ssh/known_hosts", ".ssh/id_ed25519.pub", ".ssh/allowed_signers", ".gitconfig", ".cargo/config.toml",
          ".docker/cli-plugins/docker-compose", ".claude/CLAUDE.md"]


@pytest.fixture
def workspace(jail, folder):
    return Workspace(jail, folder)


def readable(workspace, names, *options, **settings):
    script = 'for name; do cat "$name" >/dev/null 2>&1 && echo "$name"; done; true'
    paths = [str(workspace.path(name)) for name in names]
    found = workspace.run(["sh", "-c", script, "sh", *paths], options=options, **settings).stdout.split()
    return [name for name, path in zip(names, paths) if path in found]


def test_the_stores_are_hidden_and_what_is_public_is_not(workspace):
    stores, public = ([f"~/{name}" for name in names] for names in (STORES, PUBLIC))
    workspace.make(*stores, *public, text="token = secret\n")
    assert readable(workspace, stores + public) == public
    assert readable(workspace, stores + public, "--allow-write", "~") == public
    assert readable(workspace, stores, "--allow-read", "~/.aws") == ["~/.aws/credentials"]
    workspace.make("none.json", text=json.dumps({"credentials": {"preset": "none"}}))
    assert readable(workspace, stores, "-c", "none.json") == stores
    assert workspace.jail.run(["cat", workspace.path(stores[0])], env=workspace.env).stdout == "token = secret\n"


def test_an_exception_for_a_folder_above_shows_no_store(workspace):
    workspace.make("~/.aws/credentials", "~/diary")
    assert readable(workspace, ["~/.aws/credentials", "~/diary"], "--allow-read", "~") == ["~/diary"]


@pytest.mark.parametrize("variable, value, name", [
    ("GNUPGHOME", "gpg", "gpg/key"), ("KUBECONFIG", "a:@/b", "b"), ("XDG_CONFIG_HOME", "config", "config/gh/hosts.yml"),
    ("CARGO_HOME", "cargo", "cargo/credentials.toml"), ("CLAUDE_CONFIG_DIR", "claude", "claude/.credentials.json"),
    ("AWS_SHARED_CREDENTIALS_FILE", "aws", "aws")])
def test_a_store_is_hidden_where_its_variable_has_moved_it(workspace, variable, value, name):
    name = f"../outside/{name}"
    workspace.make(name)
    assert readable(workspace, [name]) == [name]
    assert readable(workspace, [name], env={variable: f"@/{value}".replace("@", str(workspace.outside))}) == []


def test_a_store_is_hidden_behind_its_links(workspace):
    names = ["../outside/aws/credentials", "../outside/id_rsa", "../outside/plain"]
    workspace.make(*names, "~/.aws -> ../outside/aws", "~/.ssh/id_rsa -> ../../outside/id_rsa")
    assert readable(workspace, [*names, "~/.aws/credentials", "~/.ssh/id_rsa"]) == ["../outside/plain"]


def test_settings_with_no_token_in_them_stay_readable(workspace):
    for text, found in ("registry=https://a.test/\n", ["~/.npmrc"]), ("//a.test/:_authToken=1\n", []):
        workspace.make("~/.npmrc", text=text)
        assert readable(workspace, ["~/.npmrc"]) == found


@pytest.mark.parametrize("name", [".gemini/settings.json", "opencode.json", ".claude/launch.json", ".codex/config.toml"])
def test_other_agents_settings_are_protected(workspace, name):
    workspace.make(name, "plain")
    workspace.expect({f"write {name}": "EACCES", "write plain": "ok"})
    assert workspace.text(name) == OLD


def temporary(workspace, script="true", *options, **settings):
    result = workspace.run(["sh", "-ec", f'{script}; echo "$TMPDIR"'], options=options, **settings)
    assert result.status == 0, result
    return type(workspace.top)(result.stdout.splitlines()[-1])


def test_temporary_files_lie_on_the_host_and_stay(workspace):
    workspace.make("draft")
    folder = temporary(workspace, 'mv draft "$TMPDIR"')
    status = folder.stat()
    assert (folder / "draft").read_text() == OLD and len(str(folder)) < 50
    assert (stat.S_IMODE(status.st_mode), status.st_uid) == (0o700, workspace.owner)
    assert temporary(workspace, 'test -f "$TMPDIR/draft"') == folder


def test_temporary_files_take_the_space_of_the_hosts_and_no_memory_of_the_jails(workspace):
    folder = temporary(workspace, 'stat -f -c %i "$TMPDIR" > id; head -c 1M /dev/zero > "$TMPDIR/large"')
    assert (folder / "large").stat().st_dev in (os.stat("/tmp").st_dev, os.stat("/var/tmp").st_dev)


def test_another_projects_temporary_files_are_hidden(workspace):
    first = temporary(workspace, 'echo secret > "$TMPDIR/note"')
    for options in [], ["--allow-write", first.parents[1]]:
        script = f"! cat {first}/note && ! touch {first}/new && ! ls {first.parent} | grep {first.name}"
        assert temporary(workspace, script, *options, cwd=workspace.outside, env={"TMPDIR": "/none"}) != first
    assert os.listdir(first) == ["note"]


def test_the_callers_folder_stays_if_a_rule_makes_it_writable(workspace):
    env = {"TMPDIR": str(workspace.outside)}
    assert temporary(workspace, "mktemp", env=env) != workspace.outside and not os.listdir(workspace.outside)
    assert temporary(workspace, "mktemp", "--allow-write", "../outside", env=env) == workspace.outside
    assert len(os.listdir(workspace.outside)) == 1
