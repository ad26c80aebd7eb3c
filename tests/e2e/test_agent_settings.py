"""What `jaild agent` makes of settings, arguments and signals. A script stands in for Claude Code."""
import json
import os
import signal
import subprocess

import pytest

from world import JAILD, USER, identity
from world.agents import ARGS_HOOK, LOCAL, PROJECTS, USERS, domains, filesystem, hooks, network
from world.jail import FAILED, Watch, descendants
from world.net import attempt, bind_unix, is_readable, wait_until

DENIED = 123
NEEDS_TRUST = "needs your trust; to give it: jaild trust"


def test_the_rules_of_all_files_are_merged_and_printed_with_their_sources(agent, managed):
    files = {"managed.test": managed / "managed-settings.json", "part.test": managed / "managed-settings.d/1.json",
             "user.test": USERS, "project.test": PROJECTS, "local.test": LOCAL, "named.test": "named.json"}
    sources = {name: str(agent.write(file, domains(name))).replace(str(managed), "/etc/claude-code")
               for name, file in files.items()}
    sources.update({"named.test": "named.json", "argument.test": "claude's arguments",
                    "flag.test": "jaild's options and variables"})
    settings = dict(options=["-a", "flag.test", "-c", "named.json"],
                    arguments=["--settings", json.dumps(domains("argument.test"))])
    result = agent.jailed("jaild status --json", **settings)
    assert sorted(json.loads(result.stdout)["allow"]) == sorted(sources)
    for name, source in sources.items():
        assert f"allow {name} (from {source})\n" in result.stderr
    assert f"allow-write {agent.project} (from jaild's defaults)" in result.stderr
    assert agent.run("true", options=["-q"]).stderr == ""


def test_a_denial_in_any_file_beats_an_allowance_in_another(agent, serve):
    allowed, denied = serve(), serve()
    agent.write(USERS, network(deniedDomains=[denied.rule]))
    agent.write(LOCAL, domains(allowed.rule, denied.rule))
    agent.jailed(f"nc -z localhost {allowed.port}; nc -z localhost {denied.port}")
    assert (allowed.connections(), denied.connections()) == (1, 0)


def test_managed_domains_can_be_the_only_ones(agent, managed):
    agent.write(USERS, domains("user.test"))
    agent.write(PROJECTS, network(allowedDomains=["project.test"], allowManagedDomainsOnly=True))
    assert sorted(agent.rules()["allow"]) == ["project.test", "user.test"]
    agent.write(managed / "managed-settings.json", network(allowedDomains=["a.test"], allowManagedDomainsOnly=True))
    assert agent.rules(options=["-a", "flag.test"])["allow"] == ["a.test"]


def test_managed_settings_that_force_the_agents_own_sandbox_are_refused(agent, managed):
    agent.write(managed / "managed-settings.json", {"sandbox": {"enabled": True}})
    assert "administrator" in agent.refusal()


def test_local_settings_come_from_the_top_of_the_repository_and_its_main_tree(agent):
    agent.make_repository()
    agent.write(LOCAL, domains("main.test"))
    script = "git -c user.name=a -c user.email=a@b commit -qm a --allow-empty && git worktree add -q ../tree"
    subprocess.run(["sh", "-c", script], cwd=agent.project, check=True, **identity(USER))
    agent.write(f"../tree/{LOCAL}", domains("tree.test"))
    agent.mkdir(agent.path("../tree/sub"))
    assert sorted(agent.rules(cwd="../tree/sub")["allow"]) == ["main.test", "tree.test"]


def test_claude_config_dir_moves_the_users_settings(agent):
    agent.write(USERS, domains("home.test"))
    agent.env["CLAUDE_CONFIG_DIR"] = agent.write("~/other/settings.json", domains("other.test")).parent
    assert agent.rules()["allow"] == ["other.test"]


@pytest.mark.parametrize("text", [None, "", "\n", "{}", '{"sandbox": {}, "aKeyOfNextYear": 1}'])
def test_missing_and_empty_files_allow_nothing(agent, text):
    for name in [USERS, PROJECTS, LOCAL, ".mcp.json", "~/.claude.json"] * (text is not None):
        agent.write(name, text)
    assert agent.rules()["allow"] == []


@pytest.mark.parametrize("name", [USERS, PROJECTS, LOCAL])
def test_a_malformed_file_is_named_and_nothing_runs(agent, name):
    for content in "{", "[]", '{"env": {}, "env": {}}', {"sandbox": 1}, domains("a b"), network(deniedDomain=[]):
        assert str(agent.write(name, content)) in agent.refusal()
    agent.path(name).unlink()
    os.mkfifo(agent.path(name))
    assert "not a regular file" in agent.refusal()


@pytest.mark.parametrize("grant", [
    '{"allowAllUnixSockets": true}', '{"allowUnixSockets": ["SOCKET"]}', '{"allowedDomains": ["unix:SOCKET"]}',
    '{"allowedDomains": [" unix:*"]}', '{"allowedDomains": ["unix:$SOCKET_VARIABLE"]}', None])
def test_a_project_reaches_a_unix_socket_only_if_its_file_is_named(agent, keep, grant):
    path = agent.env["SOCKET_VARIABLE"] = str(agent.top / "socket")
    server = keep(bind_unix(path))
    server.listen()
    agent.write(LOCAL, network(**json.loads(grant.replace('SOCKET"', f'{path}"'))) if grant else
                {"permissions": {"allow": [f"WebFetch(domain:unix:{path})"]}})
    assert NEEDS_TRUST in agent.jailed(f"nc -zU {path}").stderr
    assert not is_readable(server)
    assert agent.jailed(f"nc -zU {path}", options=["-c", LOCAL]).status == 0 and is_readable(server)


def test_a_project_cannot_allow_unix_datagrams(agent):
    agent.write(PROJECTS, domains("unixgram:*"))
    assert agent.rules()["allow"] == []
    assert agent.rules(options=["-c", PROJECTS])["allow"] == ["unixgram:*"]


WRITE_GRANTS = [
    *(filesystem(allowWrite=[path]) for path in ("/", "~/data", "../home/data", {"path": "../home/data"})),
    *({"permissions": {"allow": [f"Edit({path}/**)"]}} for path in ("~/data", "//run", "/../home/data")),
    {"permissions": {"additionalDirectories": ["../home/data"]}},
]


@pytest.mark.parametrize("grant", WRITE_GRANTS, ids=json.dumps)
def test_a_project_writes_outside_itself_only_if_its_file_is_named(agent, grant):
    agent.mkdir(agent.path("~/data"))
    agent.write(PROJECTS, grant)
    assert not agent.can_write("~/data")
    assert NEEDS_TRUST in agent.run("true").stderr
    assert agent.can_write("~/data", options=["-c", PROJECTS])


@pytest.mark.parametrize("grant", [
    filesystem(allowWrite=["./link"]), filesystem(allowRead=["./link/key"]), filesystem(allowRead=["./l*/key"]),
    {"permissions": {"allow": ["Edit(./link/**)"]}}, {"permissions": {"allow": ["Edit(/link/*.txt)"]}},
    {"permissions": {"additionalDirectories": ["link"]}}], ids=json.dumps)
def test_a_project_gains_nothing_through_a_link(agent, grant):
    agent.path("link").symlink_to(agent.write("~/data/key", "secret").parent)
    agent.write(USERS, filesystem(denyRead=["~/data/key"]))
    agent.write(PROJECTS, grant)
    result = agent.jailed("cat link/key; touch link/note.txt own.txt")
    assert result.stdout == "" and NEEDS_TRUST in result.stderr
    assert agent.path("own.txt").exists() and not agent.path("~/data/note.txt").exists()


@pytest.mark.parametrize("grant", [filesystem(disabled=True), filesystem(default="allow"),
                                   {"filesystem": {"allowWrite": ["/"]}}, filesystem(allowGitConfig=True)])
def test_a_project_cannot_switch_file_rules_off(agent, grant):
    agent.make_repository()
    agent.write(PROJECTS, grant)
    assert not agent.can_write("~/") and agent.can_write(".")
    assert agent.jailed("echo >> .git/config").status != 0


@pytest.mark.parametrize("path", ["~/data/key", "../home/data/key", "~/d*/key"])
def test_a_project_reads_what_the_user_hides_only_if_its_file_is_named(agent, path):
    agent.write("~/data/key", "secret")
    agent.write(USERS, filesystem(denyRead=["~/data"]))
    agent.write(PROJECTS, filesystem(allowRead=[path]))
    assert agent.jailed("cat ~/data/key").stdout == ""
    assert agent.jailed("cat ~/data/key", options=["-c", PROJECTS]).stdout == "secret"


@pytest.mark.parametrize("settings, options", [
    ({"permissions": {"deny": ["Read(key)"]}}, []), ({"permissions": {"deny": ["Read(./data/**)"]}}, []),
    (filesystem(denyRead=["~/link"]), []), ({}, ["--deny-read", "data"])])
def test_a_project_cannot_show_what_the_user_hides_within_it(agent, settings, options):
    agent.path("~/link").symlink_to(agent.write("data/key", "secret"))
    agent.write(USERS, settings)
    agent.write(PROJECTS, filesystem(denyRead=["./data"], allowRead=["./data/key"]))
    result = agent.jailed("cat data/key", options=options)
    assert result.stdout == "" and NEEDS_TRUST in result.stderr
    assert agent.jailed("cat data/key", options=[*options, "-c", PROJECTS]).stdout == "secret"


def test_the_paths_of_a_file_at_the_top_of_the_repository_are_judged_from_there(agent):
    agent.make_repository()
    agent.mkdir(agent.path("a/home"))
    agent.write("~/key", "secret")
    agent.write(LOCAL, filesystem(denyRead=["~"], allowRead=["../home/key"]))
    assert agent.jailed("cat ~/key", cwd="a/home").stdout == ""
    assert agent.jailed("cat ~/key", cwd="a/home", options=["-c", agent.path(LOCAL)]).stdout == "secret"


def test_a_project_can_make_exceptions_to_what_it_hides_itself(agent):
    for name in "data/key", "data/public", ".env":
        agent.write(name, name)
    agent.write(USERS, {"permissions": {"deny": ["Read(.env)", f"Read(/{agent.top}/**)"]}})
    agent.write(PROJECTS, filesystem(denyRead=["./data"], allowRead=[".", "./data/public"]))
    assert agent.jailed("cat data/key data/public .env").stdout == "data/public"


def test_a_project_never_publishes_or_chooses_a_proxy(agent, port, echo):
    proxy = f"http://{echo.host}:{echo.port}"
    agent.write(PROJECTS, network(publish=[port], parentProxy={"http": proxy, "https": proxy},
                                  allowedDomains=["example.test"]))
    for options in [], ["-c", PROJECTS]:
        result = agent.jailed("jaild probe example.test:443 >&2; jaild status --json", options=options)
        assert json.loads(result.stdout)["publish"] == [] and echo.connections() == 0
        assert "ignored publish" in result.stderr and "ignored parentProxy" in result.stderr
    agent.write(USERS, network(publish=[port]))
    assert len(agent.rules()["publish"]) == 1 and attempt(port) == "ECONNREFUSED"


def test_no_proxy_variables_are_set_and_credentials_are_unset(agent):
    agent.env["TOKEN"] = "secret"
    agent.write(USERS, {"sandbox": {"credentials": {"envVars": [{"name": "TOKEN", "mode": "deny"}]}}})
    inside, outside = agent.run("jailed env; echo ----; env").stdout.split("----")
    assert [line for line in (inside + outside).lower().split() if "proxy=" in line and "jaild_" not in line] == []
    assert "TOKEN=" in outside and "TOKEN=" not in inside and "JAILD=1" in inside


def server(**keys):
    return {"mcpServers": {"example": {"command": "true", **keys}}}


ESCAPES = [
    *((PROJECTS, {"env": {name: "x"}}) for name in (
        "PATH", "LD_PRELOAD", "BASH_ENV", "ZDOTDIR", "SHELL", "GIT_CONFIG_COUNT", "GIT_PAGER", "NODE_OPTIONS", "A=B",
        "CLAUDE_CODE_SHELL", "CLAUDE_ENV_FILE", "CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_PROCESS_WRAPPER",
        "CLAUDE_CODE_MANAGED_SETTINGS_PATH", "AWS_CONFIG_FILE")),
    (PROJECTS, {"env": {"NODE_OPTIONS": "--max-old-space-size=1 --require ./x"}}),
    *((LOCAL, {key: "x"}) for key in ("apiKeyHelper", "otelHeadersHelper", "proxyAuthHelper", "awsAuthRefresh",
                                      "gcpAuthRefresh", "awsCredentialExport", "processWrapper")),
    (PROJECTS, {"extraKnownMarketplaces": {"own": {"source": {"source": "directory", "path": "."}}}}),
    *((PROJECTS, {"env": variable}) for variable in ({"PYTHONPATH": "src"}, {"ASDF_DIR": "a"}, {"VERSION": "../a"})),
    (PROJECTS, hooks({"type": "mcp_tool", "server": "users", "tool": "save"})),
    (PROJECTS, hooks({"type": "http", "url": "http://localhost:1"})),
    (PROJECTS, {"env": {"ANTHROPIC_BASE_URL": "http://a.test"}}),
    (PROJECTS, hooks({"command": "sh", "args": []})),
    (PROJECTS, hooks({"command": "x", "shell": "powershell"})),
    (".mcp.json", server(env={"LD_PRELOAD": "x"})),
    ("../.mcp.json", server(headersHelper="x")),
    *((".claude/skills/a/SKILL.md", f"---\n{yaml}\n---\nText.") for yaml in (
        ARGS_HOOK, ARGS_HOOK.replace("args", '"args" '), ARGS_HOOK.replace("args", r'"\x61rg\u0073"'),
        ARGS_HOOK.replace("args", '"ar\\\n  gs"'), "name: &key args\n" + ARGS_HOOK.replace("args", "*key "),
        "shell: powershell")),
    (".claude/commands/a/b.md", f"\ufeff---\r\n{ARGS_HOOK}\r\n---\r\n"),
    ("../.claude/agents/a.md", "---\nmcpServers:\n  - a: {command: x, env: {LD_PRELOAD: x}}\n---\n"),
]


@pytest.mark.parametrize("name, content", ESCAPES, ids=lambda value: json.dumps(value)[:60])
def test_a_project_that_could_run_a_command_outside_is_refused_unless_named_or_trusted(agent, name, content):
    path = agent.write(name, content).resolve()
    assert f"jaild agent -c {path}\n" in agent.refusal()
    assert agent.starts(options=["-c", name])
    assert str(path) in agent.trust("--yes").stdout and agent.starts()


def test_skills_are_found_behind_links_and_in_added_folders(agent):
    skill = agent.write("../extra/.claude/skills/a/SKILL.md", f"---\n{ARGS_HOOK}\n---\n")
    assert agent.starts()
    assert str(skill.resolve()) in agent.refusal(arguments=["--add-dir=../extra"])
    agent.mkdir(agent.path(".claude/skills"))
    agent.path(".claude/skills/loop").symlink_to("../..")
    assert agent.starts()
    agent.path(".claude/skills/a").symlink_to(skill.parent)
    assert str(skill.resolve()) in agent.refusal()


@pytest.mark.parametrize("name", [USERS, PROJECTS])
def test_nobody_else_may_set_the_prefix(agent, name):
    agent.write(name, {"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}})
    assert "CLAUDE_CODE_SHELL_PREFIX" in agent.refusal(options=["-c", agent.path(name)])
    agent.write(name, {})
    agent.env["CLAUDE_CODE_SHELL_PREFIX"] = "x"
    assert "unsetting it" in agent.refusal()


def test_an_ordinary_project_starts_without_a_warning(agent):
    agent.write(PROJECTS, {
        "$schema": "https://json.schemastore.org/claude-code-settings.json", "model": "opus", "defaultShell": "bash",
        "permissions": {"allow": ["Bash(npm test:*)", "Edit(src/**)", "Read(~/.zshrc)", "WebFetch(domain:a.test)"],
                        "ask": ["Bash(git push:*)"], "deny": ["Read(./.env)", "WebFetch"], "defaultMode": "plan"},
        "env": {"RAILS_ENV": "test", "TZ": "Europe/Berlin", "DATABASE_URL": "postgresql:///a",
                "NODE_OPTIONS": "--max-old-space-size=8192", "GIT_AUTHOR_NAME": "A",
                "PAGER": "cat", "GIT_EDITOR": "true", "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
                "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9", "BASH_DEFAULT_TIMEOUT_MS": "9"},
        "sandbox": {"enabled": True, "autoAllowBashIfSandboxed": False, "allowUnsandboxedCommands": False,
                    "failIfUnavailable": True, "enableWeakerNestedSandbox": False, "excludedCommands": [],
                    "network": {"allowLocalBinding": True}, "filesystem": {"allowWrite": ["./build"]}},
        "enabledPlugins": {"a@claude-plugins-official": True}, "extraKnownMarketplaces": {},
        "statusLine": {"type": "command", "command": "x"}, **hooks("make lint", {"command": "x", "shell": "bash"})})
    agent.write(".mcp.json", server(args=["-m", "a"], env={"PYTHONPATH": ".", "TOKEN": "${TOKEN}"}))
    agent.write(".claude/commands/a.md", f"---\ndescription: Git hooks, Q&A?\nargument-hint: [args]\n---\n{ARGS_HOOK}")
    agent.write(".claude/agents/a.md", "---\ndescription: Takes args\nhooks: {Stop: [{hooks: [{command: x}]}]}\n---\n")
    agent.write("~/.claude/skills/own/SKILL.md", f"---\n{ARGS_HOOK}\n---\n")
    agent.write(USERS, {"apiKeyHelper": "x", "env": {"PATH": "/bin"}})
    assert agent.run("true", options=["-q"]) == (0, "", "")


def test_only_the_users_own_lines_run_outside(agent):
    line = "echo in ${JAILD:-no} jail"
    agent.write(USERS, hooks(line, {"command": "env", "args": ["true"]}))
    assert agent.jailed(line).stdout == "in no jail\n"
    assert agent.jailed(line + ";").stdout == "in 1 jail\n"
    assert "JAILD=1" in agent.jailed("env").stdout


def test_the_users_own_commands_get_the_users_variables_and_not_the_projects(agent):
    names = ["OF_SHELL", "OF_SETTINGS", "OF_SERVER", "OF_NOBODY"]
    agent.env["OF_SHELL"] = "shell"
    agent.write(USERS, {"env": {"OF_SETTINGS": "settings"}})
    agent.write("~/.claude.json", server(command="printenv", args=names, env={"OF_SERVER": "server"}))
    agent.write(".mcp.json", server(env=dict.fromkeys(names, "project")))
    result = agent.run(f"{'=project '.join(names)}=project jailed 'printenv {' '.join(names)}'")
    assert result.stdout.split() == ["shell", "settings", "server"]


def test_a_hook_adds_only_to_the_file_of_variables_that_claude_code_made(agent):
    for name, text in ("~/.claude/session-env/1/sessionstart-hook-0.sh", "added\n"), ("~/activate", ""):
        agent.env["CLAUDE_ENV_FILE"] = file = agent.write(name, "")
        agent.jailed('echo added >> "$CLAUDE_ENV_FILE"')
        assert file.read_text() == text


def test_the_folder_is_handed_back_only_to_claude_codes_own_file(agent):
    existing = agent.write(agent.temporary / "claude-2-cwd", "old")
    for file in agent.temporary / "claude-1-cwd", existing, agent.home / "claude-1-cwd", agent.temporary / "other":
        agent.jailed(f"true && pwd -P >| {file}")
    assert {file.name: file.read_text() for file in agent.temporary.iterdir()} == {
        "claude-1-cwd": f"{agent.project}\n", "claude-2-cwd": "old"}
    assert not (agent.home / "claude-1-cwd").exists()


def test_added_folders_are_writable(agent):
    first, second = (agent.mkdir(agent.path(name)) for name in ("~/first", "~/se[c]ond"))
    assert not agent.can_write(first)
    assert agent.can_write(first, arguments=["--add-dir=../home/first"])
    assert agent.can_write(second, arguments=["--add-dir", first, second, "--print"])


def test_the_agent_gets_its_arguments_and_the_users_settings_with_jailds(agent):
    own = {"model": "opus", "sandbox": {"enabled": True}, "permissions": {"deny": ["WebFetch"]}}
    script = 'printf "%s\\n" "$@"'
    words = agent.run(script, arguments=["-p", f"--settings={json.dumps(own)}", "--", "--settings"]).stdout.splitlines()
    settings = json.loads(words.pop(3))
    assert list(json.loads(words.pop(1))["mcpServers"]) == ["jaild"]
    assert words == ["--mcp-config", "--settings", "-p", "--", "--settings", script]
    assert (settings["model"], settings["sandbox"]) == ("opus", {"enabled": False})
    assert settings["permissions"]["allow"] == ["mcp__jaild__ask"]
    assert settings["permissions"]["deny"][:4] == [
        "WebFetch", "PowerShell", "EnterWorktree", f"Edit(/{agent.home}/.local/state/jaild/**)"]
    assert settings["disableAgentView"]


def test_arguments_that_cannot_work_are_refused(agent):
    assert "cannot read 'file.json'" in agent.refusal(arguments=["--settings", "file.json"])
    assert "--bg" in agent.refusal(arguments=["--bg"])
    assert "cannot read" in agent.refusal(options=["-c", "missing.json"])
    result = agent.start(["true"]).finish(may_fail=True)
    assert result.status == FAILED and "not the name of an agent" in result.stderr
    assert agent.start(["claude-missing"]).finish().status == 127 and agent.jail_names() == []


def test_setting_sources_choose_the_files(agent):
    for name, file in ("user", USERS), ("project", PROJECTS), ("local", LOCAL):
        agent.write(file, domains(f"{name}.test"))
    assert sorted(agent.rules(arguments=["--setting-sources", "user,local"])["allow"]) == ["local.test", "user.test"]
    assert agent.rules(arguments=["--setting-sources="])["allow"] == []


def test_the_jail_is_named_after_the_folder(agent):
    agent.mkdir(agent.path(".my app"))
    agent.mkdir(agent.path("日本"))
    running = []
    for settings in {}, {}, {"cwd": ".my app"}, {"cwd": "日本"}, {"options": ["--name", "own"]}:
        running.append(agent.begin("echo 1; read", **settings))
        running[-1].hear()
    assert agent.jail_names() == ["agent", "myapp", "own", "shop", "shop-2"]
    assert "own" in agent.refusal(options=["--name", "own"])
    assert [each.finish(b"\n").status for each in running] == [0] * 5 and agent.jail_names() == []


def test_statuses_and_signals_pass_through(agent):
    assert agent.run("exit 7").status == 7
    assert agent.run("kill -USR1 $$").status == -signal.SIGUSR1
    assert agent.run("jailed 'exit 9'; echo $?; jailed 'kill $$'; echo $?").stdout == "9\n143\n"
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
        running = agent.begin(f"trap 'jailed \"exit 5\"; exit $?' {number}; echo 1; while :; do sleep 0.01; done")
        running.hear()
        running.send_signal(number)
        assert running.finish().status == 5


@pytest.mark.parametrize("victim", ["wrapper", "agent"])
def test_kill_9_leaves_nothing(agent, victim):
    running = agent.begin("jailed 'setsid sleep 1000 >/dev/null &'; echo $$; read")
    pid = running.hear()
    watch = Watch(descendants(running.pid))
    os.kill(running.pid if victim == "wrapper" else pid, signal.SIGKILL)
    wait_until(watch.all_ended)
    assert running.finish().status == -signal.SIGKILL and agent.jail_names() == []


def test_no_command_runs_after_the_jail_is_stopped(agent):
    running = agent.begin("jailed 'echo 1'; read; jailed 'touch note'; echo $?")
    running.hear()
    agent.ask("stop", "shop")
    result = running.finish(b"\n")
    assert result[:2] == (0, f"{FAILED}\n") and "jail has ended" in result.stderr
    assert not agent.path("note").exists()


def test_on_deny_fail_lets_the_agent_go_on_and_fails_at_the_end(agent, echo):
    script = f"jailed 'nc -z localhost {echo.port}'; echo $?; jailed true; echo $?"
    assert agent.run(script, options=["--on-deny", "fail"])[:2] == (DENIED, f"{DENIED}\n0\n")
    assert echo.connections() == 0
    assert agent.run(script, options=["--on-deny", "fail", "-a", echo.rule])[:2] == (0, "0\n0\n")


def test_on_deny_kill_ends_the_agent(agent, echo):
    running = agent.begin(f"jailed 'nc -z localhost {echo.port}'; read", options=["--on-deny", "kill"])
    assert running.wait() == DENIED and echo.connections() == 0
    assert "--on-deny kill has ended" in running.stderr_so_far()


def test_on_deny_ask_lets_a_watch_answer(agent, user_jail, echo):
    line = f"until nc -z localhost {echo.port} 2>/dev/null; do sleep 0.01; done"
    running = agent.begin(f"echo 1; jailed '{line}'", options=["--on-deny", "ask"])
    running.hear()
    watch = user_jail.spawn([JAILD, "watch", "--json", "shop"])
    question = next(event for event in map(json.loads, watch.stdout) if event["verdict"] == "ask")
    assert echo.connections() == 0
    watch.stdin.write(json.dumps({"id": question["id"], "answer": "once"}).encode() + b"\n")
    assert running.finish().status == 0 and echo.connections() == 1


def test_a_project_cannot_keep_a_denial_from_the_user_or_from_on_deny(agent, echo):
    path = agent.write(PROJECTS, network(quietlyDeniedDomains=[echo.rule]))
    loud = agent.jailed(f"nc -z localhost {echo.port}", options=["--on-deny", "fail"])
    assert loud.status == DENIED and f"denied {echo.rule}" in loud.stderr and NEEDS_TRUST in loud.stderr
    quiet = agent.jailed(f"nc -z localhost {echo.port}", options=["--on-deny", "fail", "-c", path])
    assert quiet.status == 1 and f"deny-quietly {echo.rule}" in quiet.stderr and "denied" not in quiet.stderr
    assert echo.connections() == 0


def test_the_name_of_a_projects_file_is_quoted_in_advice(agent):
    path = agent.write(".claude/commands/a $(b).md", f"---\n{ARGS_HOOK}\n---\n").resolve()
    assert f"jaild agent -c '{path}'\n" in agent.refusal()
