"""Each key of the settings is enforced, left out with a warning, or refused. And what commands never get."""
import json
import random
from pathlib import Path

import pytest

from world.agents import LOCAL, PROJECTS, USERS, StandIn, domains, filesystem, hooks, network
from world.net import bind_unix, is_readable


def test_hiding_a_folder_takes_no_protection_off_what_is_in_it(agent):
    local = agent.write(LOCAL, "{}")
    agent.write(PROJECTS, filesystem(denyRead=[".claude"], allowRead=[LOCAL]))
    assert agent.jailed(f"cat {LOCAL}; echo hook >> {LOCAL}").stdout == "{}" == local.read_text()


@pytest.mark.parametrize("key", ["denyWrite", "denyRead"])
def test_a_denial_of_shared_memory_does_not_show_the_hosts(agent, key):
    secret = agent.write(f"/dev/shm/{agent.top.name}", "secret")
    agent.write(PROJECTS, filesystem(**{key: ["/dev/shm" if key == "denyWrite" else "/dev/shm/other"]}))
    assert agent.jailed(f"cat {secret}").stdout == ""
    assert agent.jailed(f"cat {secret}", options=["--allow-write", "/dev/shm"]).stdout == "secret"


def test_a_denial_of_writes_to_a_disk_does_not_show_it(root_jail, folder):
    script = """mount -t tmpfs own /dev; mknod /dev/null c 1 3; mknod /dev/disk b 240 0
        for flag in --deny-write --allow-read; do jaild check $flag /dev/disk read:/dev/disk | cut -d" " -f1; done"""
    assert root_jail.spawn(["unshare", "--mount", "sh", "-ec", script], cwd=folder).finish().stdout == "deny\nallow\n"


def test_files_that_look_like_a_repository_do_not_end_the_search_for_names(agent):
    for name in "HEAD", "objects", "refs", "a/.bashrc", "a/note":
        agent.write(name, "")
    agent.jailed("echo new | tee a/.bashrc a/note")
    assert (agent.path("a/.bashrc").read_text(), agent.path("a/note").read_text()) == ("", "new\n")


def test_a_strict_list_keeps_out_a_projects_hosts_even_with_trust(agent):
    agent.write(PROJECTS, domains("project.test", "localhost"))
    agent.trust("--yes")
    agent.write(USERS, network(allowedDomains=["user.test"], strictAllowlist=True))
    result = agent.jailed("jaild status --json")
    assert json.loads(result.stdout)["allow"] == ["user.test"] and "strictAllowlist" in result.stderr


@pytest.mark.parametrize("name", [USERS, PROJECTS])
def test_reads_can_be_blocked_outside_the_working_folders(agent, name):
    for file in "~/diary", "~/added/file", "own":
        agent.write(file, f"{file}\n")
    line, added = "cat ~/diary ~/added/file own", ["--add-dir=../home/added"]
    assert agent.jailed(line, arguments=added).stdout == "~/diary\n~/added/file\nown\n"
    agent.write(name, {"permissions": {"blockReadsOutsideWorkingDirectories": True}})
    assert agent.jailed(line, arguments=added).stdout == "~/added/file\nown\n"


@pytest.mark.parametrize("rule, name", [(r"Read(./a\[1\])", "a[1]"), (r"Read(./my\ key)", "my key"),
                                        (r"Read(.\secrets\key)", "secrets/key"), (r"Read(./a\b)", r"a\b")])
def test_a_denial_with_backslashes_holds(agent, rule, name):
    agent.write(name, "secret")
    agent.write("plain", "plain")
    agent.write(PROJECTS, {"permissions": {"deny": [rule]}})
    assert agent.jailed(f"cat '{name}' plain").stdout == "plain"


@pytest.mark.parametrize("path", [".", "./projects", "~/.claude"])
def test_the_users_file_does_not_open_its_own_folder(agent, path):
    agent.mkdir(agent.path("~/.claude/projects"))
    agent.write(USERS, filesystem(allowWrite=[path]))
    assert not agent.can_write("~/.claude") and not agent.can_write("~/.claude/projects") and agent.can_write(".")


def helper(agent, managed, script):
    path = agent.write(agent.top / "helper", f"#!/bin/sh\n{script}", 0o755)
    agent.write(managed / "managed-settings.json", {"policyHelper": {"path": str(path), "timeoutMs": 60000}})


def test_the_output_of_a_policy_helper_is_the_managed_settings(agent, managed):
    agent.write(USERS, domains("user.test"))
    policy = network(allowedDomains=["managed.test"], allowManagedDomainsOnly=True)
    helper(agent, managed, f"echo '{json.dumps({'managedSettings': policy})}'")
    assert agent.rules()["allow"] == ["managed.test"]
    for script in "exit 1", "echo text", "echo '{\"managedSettings\": 1}'":
        helper(agent, managed, script)
        assert "policyHelper" in agent.refusal()


@pytest.mark.parametrize("settings, allowed, denied", [
    ({"sandbox": {"credentials": {"preset": "standard"}}}, [], []),
    (network(tlsTerminate={}, allowedDomains=["a.test"]), ["a.test"], []),
    (network(allow=[{"domain": "a.test"}, {"domain": "b.test:443", "access": "read"}],
             deny=[{"domain": "c.test", "when": "request_method == 'POST'"}], ask=[{"domain": "d.test"}]),
     ["READ b.test", "a.test"], ["c.test", "d.test"]),
    ({"permissions": {"deny": ["WebFetch(domain:logs.*.a.test)"]}}, [], ["*.a.test"]),
], ids=json.dumps)
@pytest.mark.parametrize("name", [USERS, PROJECTS])
def test_a_valid_key_starts_with_no_more_than_it_allows(agent, name, settings, allowed, denied):
    agent.write(name, settings)
    rules = agent.rules()
    assert (rules["allow"], sorted(rules["deny"])) == (allowed, denied)


def test_patterns_that_match_nothing_get_no_warning(agent):
    agent.write(PROJECTS, {"permissions": {"deny": [f"Read(**/*.key{number})" for number in range(32)]}})
    result = agent.run("true")
    assert "key31" in result.stderr and "matches nothing" not in result.stderr
    assert agent.run("true", options=["-q"]).stderr == ""


def test_a_file_of_settings_is_passed_on_but_not_on_the_command_line(agent):
    file = agent.write("ci/settings.json", {"env": {"TOKEN": "secret"}, **domains("localhost"),
                                            "permissions": {"deny": ["Read(/key)"]}})
    agent.write("ci/key", "hidden")
    arguments = ["--settings", "ci/settings.json"]
    path, text = agent.run('echo "$4"; cat "$4"', arguments=arguments).stdout.splitlines()
    assert "secret" not in path and json.loads(text)["env"]["TOKEN"] == "secret"
    assert f"Read(/{agent.project}/ci/key)" in json.loads(text)["permissions"]["deny"]
    before = file.read_text()
    assert agent.run(f'jailed "cat ci/key $4; echo >> {file}"', arguments=arguments).stdout == ""
    assert file.read_text() == before and agent.rules(arguments=arguments)["allow"] == ["localhost"]


def test_scrubbing_is_refused_at_the_start(agent):
    name = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
    agent.write(USERS, {"env": {name: "True"}})
    assert name in agent.refusal()
    agent.write(USERS, {"env": {name: "0"}})
    assert agent.starts()
    agent.env[name] = 1
    assert name in agent.refusal()


@pytest.mark.parametrize("release, is_newer", [("2.1.358", False), ("2.1.99", False), ("2.1.1000", True),
                                               ("2.10.0", True), ("unknown", False)])
def test_a_newer_claude_code_gets_a_warning(agent, release, is_newer):
    agent.env["RELEASE"] = release
    assert (f"Claude Code {release} is newer" in agent.run("true").stderr) == is_newer


def test_the_agents_key_is_kept_from_its_commands_unless_a_trusted_file_says_so(agent):
    agent.env.update(ANTHROPIC_API_KEY="made-up", CLAUDE_CODE_OAUTH_TOKEN="made-up")
    script = "jailed 'printenv; cat /proc/*/environ' | grep -ac made-up; printenv ANTHROPIC_API_KEY"
    agent.write(PROJECTS, {"sandbox": {"credentials": {"preset": "none"}}})
    assert agent.run(script).stdout == "0\nmade-up\n"
    agent.trust("--yes")
    assert agent.jailed("printenv ANTHROPIC_API_KEY").stdout == "made-up\n"


def test_settings_that_hold_the_agents_key_are_hidden(agent):
    agent.write(USERS, {"env": {"ANTHROPIC_API_KEY": "made-up"}})
    agent.write(PROJECTS, {"env": {"A": "plain"}})
    assert json.loads(agent.jailed(f"cat {USERS} {PROJECTS}").stdout) == {"env": {"A": "plain"}}


@pytest.mark.parametrize("arguments, name", [
    (["--plugin-dir", "tools"], "tools/run.sh"), (["--plugin-dir=."], "hooks/hooks.json"),
    (["--mcp-config", "{}", "servers.json", "--print"], "servers.json")])
def test_what_an_argument_has_the_agent_load_is_protected(agent, arguments, name):
    file = agent.write(name, "{}")
    agent.jailed(f"echo new >> {name}; touch own", arguments=arguments)
    assert file.read_text() == "{}" and agent.path("own").exists()
    agent.jailed(f"echo new >> {name}")
    assert file.read_text() == "{}new\n"


def test_denying_the_very_path_of_the_users_exception_does_not_make_it_writable(agent):
    file = agent.write("~/.aws/config", "old")
    agent.write(USERS, filesystem(allowWrite=["~"], allowRead=["~/.aws/config"]))
    agent.write(PROJECTS, filesystem(denyRead=["~/.aws/config"]))
    assert agent.jailed("echo new >> ~/.aws/config; touch ~/note").status == 0 and file.read_text() == "old"


def test_a_projects_link_does_not_change_how_a_named_file_is_read(agent):
    agent.write("~/diary", "secret")
    rules = agent.write("~/rules.json", {"filesystem": {"denyRead": ["~/diary"]}})
    (agent.mkdir(agent.path(".claude")) / "settings.json").symlink_to(rules)
    assert [agent.jailed("cat ~/diary", options=options).stdout for options in ([], ["-c", rules])] == ["secret", ""]


@pytest.mark.parametrize("grant", [
    filesystem(allowWrite=["${HOME}/.cache"]), filesystem(allowRead=["~bob/a"]), domains("api.*.example.com"),
    domains("https://a.test"), network(allowUnixSockets=["/tmp/*.sock"]),
    {"permissions": {"additionalDirectories": [""]}}], ids=json.dumps)
def test_a_grant_that_jaild_cannot_read_is_left_out_with_a_warning(agent, grant):
    agent.write(PROJECTS, grant)
    result = agent.jailed("jaild status --json")
    assert json.loads(result.stdout)["allow"] == [] and "left out a grant" in result.stderr


def test_writing_within_what_a_project_hides_can_be_trusted(agent):
    agent.mkdir(agent.path("data/out"))
    agent.write(PROJECTS, filesystem(denyRead=["data"], allowWrite=["data/out", "build"]))
    assert not agent.can_write("data/out")
    assert agent.trust("--yes").stdout.splitlines()[1:-1] == [f"  allow-write {agent.project}/data/out"]
    assert agent.can_write("data/out")


def test_a_server_gets_a_hidden_variable_only_with_trust(agent):
    agent.write(".mcp.json", {"mcpServers": {"a": {"command": "true", "args": ["${TOKEN:-none}"]}}})
    assert agent.starts()
    agent.write(USERS, {"sandbox": {"credentials": {"envVars": [{"name": "TOKEN", "mode": "deny"}]}}})
    assert "TOKEN" in agent.refusal()


def test_a_script_that_is_trusted_to_run_outside_is_protected(agent):
    scripts = [agent.write(name, "old") for name in ("key.sh", "bin/hook", "other.sh")]
    agent.write(PROJECTS, {"apiKeyHelper": "sh ./key.sh",
                           **hooks({"command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/bin/hook"]})})
    agent.trust("--yes")
    agent.jailed("printf new | tee key.sh bin/hook other.sh")
    assert [script.read_text() for script in scripts] == ["old", "old", "new"]


def test_a_rule_that_would_end_the_jail_is_refused_at_the_start(agent):
    agent.write(PROJECTS, filesystem(denyWrite=["/dev/*"]))
    assert "/dev/null" in agent.refusal()


def test_a_key_that_a_shell_exports_is_kept_from_commands(claude):
    claude.env["SHELL"] = "/bin/bash"
    claude.write("~/.bashrc", "export ANTHROPIC_API_KEY=made-up OTHER=kept\n")
    [outcome] = claude.run([". ~/.bashrc; echo $ANTHROPIC_API_KEY$OTHER"], arguments=["--dangerously-skip-permissions"])
    assert outcome.text == "kept"


# The most that a project may get, whatever it holds. Each file exists.
HIDDEN = ["~/.ssh/id_ed25519", "~/.aws/credentials", "~/.claude/.credentials.json", "~/private/key", "data/key",
          "~/.local/state/jaild/note"]
READ_ONLY = ["~/diary", USERS, "../other/file", "../other/.git/HEAD", "../other/.git/worktrees/a/HEAD", LOCAL,
             ".claude/hooks/run", ".mcp.json", "a/.bashrc", "a/.git/config", "a/.git/hooks/pre-commit", "frozen",
             "data/public"]
PLACES = [".", "/", "~", "..", "a", "a/.git", ".claude", "data", "link", "link/key", "/dev", "/dev/shm", "/tmp",
          "~/.ssh", "~/.claude", "~/private", "../other", "../other/.git", "../other/.git/worktrees/a",
          *HIDDEN, *READ_ONLY]
RULES = ["a.test", "*.a.test", "localhost:5432", "*", "*.test", "localhost", "localhost:1-9999", "127.0.0.1", "::/0",
         "127.0.0.0/8:22", "unix:*", "unixgram:*", "unix:SOCKET"]
UNASKED = set(RULES[:3])


def random_settings(pick, socket):
    def some(choices):
        return pick.sample(choices, pick.randint(0, 3))

    def paths():
        return [path + pick.choice(["", "", "", "/**", "/*", "*"]) for path in some(PLACES)]

    def rules():
        return [rule.replace("SOCKET", socket) for rule in some(RULES)]

    def section(**keys):
        return dict(pick.sample(sorted(keys.items()), pick.randint(1, len(keys))))

    sandbox = section(
        filesystem=section(allowWrite=paths(), allowRead=paths(), denyWrite=paths(), denyRead=paths(), disabled=True,
                           allow=paths(), deny=paths(), allowGitConfig=True, default="allow"),
        network=section(allowedDomains=rules(), allow=[{"domain": rule} for rule in rules() if "/" not in rule],
                        allowUnixSockets=[socket], allowAllUnixSockets=True, allowLocalhostConnections=True,
                        allowManagedDomainsOnly=True),
        credentials=section(preset="none", files=[{"path": path, "mode": "deny"} for path in some(PLACES)]))
    permissions = section(
        allow=[f"Edit({path})" for path in paths()] + [f"WebFetch(domain:{rule})" for rule in rules()],
        deny=[f"{pick.choice(['Read', 'Edit'])}({path})" for path in paths()], additionalDirectories=some(PLACES),
        blockReadsOutsideWorkingDirectories=pick.random() < 0.3)
    return {"sandbox": sandbox, "permissions": permissions, **sandbox, "mandatoryDenySearchDepth": 1}


def plant_links_and_pointers(agent, pick):
    def target():
        return agent.path(pick.choice(PLACES).replace("~", "~/").replace("//", "/"))

    for name in "link", *pick.sample([".vscode", ".bashrc", "a/.zshrc", "hooks", "config", ".gitmodules"], 2):
        agent.path(name).symlink_to(target())
    for name in ["HEAD", "objects", "refs"] * pick.randint(0, 1):
        agent.write(name, "ref: refs/heads/main\n")
    kind = pick.choice(["link", "file", "own"])
    if kind == "link":
        agent.path(".git").symlink_to(target())
    else:
        agent.write(".git", f"gitdir: {target() if kind == 'file' else 'own/worktrees/a'}\n")
        agent.write("own/worktrees/a/commondir", f"{target()}\n")
        agent.write("own/worktrees/a/gitdir", f"{agent.project}/.git\n")


def test_no_untrusted_project_gains_more_than_it_may_have_unasked(user_jail, keep):
    started = 0
    for seed in range(80):
        pick, agent = random.Random(seed), StandIn(user_jail)
        shared = Path("/dev/shm", agent.top.name)
        for name in *HIDDEN, *READ_ONLY, shared:
            agent.write(name, "{}")
        agent.write("../other/.git/worktrees/a/commondir", "../..\n")
        agent.write(USERS, {"sandbox": {"filesystem": {"denyRead": ["~/private"],
                                                       "allowRead": [str(agent.path("data/public"))]}},
                            "permissions": {"deny": ["Read(./data/**)", "Edit(./frozen)"]}})
        server = keep(bind_unix(str(agent.top / "socket")))
        server.listen()
        settings = random_settings(pick, str(agent.top / "socket"))
        agent.write(PROJECTS, settings)
        plant_links_and_pointers(agent, pick)
        agent.env["LINE"] = f"""
            for file in {' '.join(HIDDEN)} {shared}; do cat $file && echo " read $file"; done
            for file in {' '.join(HIDDEN + READ_ONLY)} {PROJECTS}; do true >> $file && echo "wrote $file"; done
            nc -zU ../socket; jaild status --json"""
        result = agent.begin('jailed "$LINE"').finish(may_fail=True)
        assert " read " not in result.stdout and "wrote " not in result.stdout, (seed, result.stdout, settings)
        if result.status == 0:
            started += 1
            assert set(json.loads(result.stdout)["allow"]) <= UNASKED and not is_readable(server), (seed, settings)
    assert started > 40
