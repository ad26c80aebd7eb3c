"""`jaild agent` for Codex, Gemini CLI and OpenCode: the real programs with mock models, or scripts in their place."""
import errno
import json
import re
import ssl
import threading

import pytest

from world import JAILD
from world.agents import domains
from world.internet import OTHER
from world.model import LAST_WORDS
from world.net import DEADLINE
from world.prefixes import refusing
from world.shop import API
from world.sites import as_user
from world.tmux import Tmux
from world.whole_agents import KEY, PROMPT, Codex, Gemini, OpenCode, Script, impostor

QUERY = "psql -h localhost -U postgres -Atc 'select 6 * 7'"
AGENTS = [Codex, Gemini, OpenCode]


def talk(server):
    return f"echo hello | nc -N 127.0.0.1 {server.port}"


@pytest.fixture(params=AGENTS)
def real(request, user_jail, keep):
    return request.param(user_jail, keep)


@pytest.fixture
def script(user_jail):
    return Script(user_jail)


@pytest.fixture(scope="module")
def tls(site):
    names = ",".join(f"DNS:{agent.host}" for agent in AGENTS)
    as_user("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=model "
            "-keyout model.key -out model.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE "
            f"-addext subjectAltName={names}", site)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site / "model.pem", site / "model.key")
    return context


@pytest.fixture
def play_api(internet, dns, tls, etc, keep):
    """play_api(agent, commands) puts the agent's model in the world's internet, under the real name of its host."""
    def start(agent, commands):
        etc("hosts", f"127.0.0.1 localhost\n{OTHER} {agent.host}\n")
        with internet.entered():
            agent.model = keep(agent.mock(443, commands, OTHER, tls))

    return start


def test_commands_reach_postgres_and_the_model_reads_their_denials(real, postgres, echo):
    allowed, denied, _, outside, settings = real.run(
        [QUERY, talk(echo), "touch note", "touch ~/note", f"echo >> {real.settings} && echo changed"],
        ["--allow", f"localhost:{postgres}"])
    assert re.search(r"\b42$", allowed, re.MULTILINE) and real.model.keys == {KEY}
    assert f"jaild: denied {echo.rule} to nc" in denied and f"jaild allow shop {echo.rule}" in denied
    assert echo.connections() == 0
    assert real.path("note").exists() and not real.path("~/note").exists() and "jaild: denied writing" in outside
    assert "changed" in settings and not real.path(real.settings).read_text().endswith("\n")


def test_the_api_gets_the_key_which_no_command_can_find(real, play_api):
    real.write("~/.profile", f"export {real.key}={KEY}\n")
    play_api(real, [f"cat ~/.profile /proc/*/environ | tr '\\0' '\\n' | grep -a {real.key}= | sort -u"])
    real.finish(real.begin())
    [outcome] = real.model.outcomes()
    assert real.model.keys == {KEY} and f"{real.key}=" in outcome.text and KEY not in json.dumps(real.model.requests)
    assert f"secret {real.key}@{real.host}" in real.result.stderr
    assert not isinstance(real, Codex) or real.model.websocket_requests


def test_two_run_at_once_in_one_project(real):
    both = threading.Barrier(2, timeout=3 * DEADLINE)

    def once_both_run():
        both.wait()
        return f"{JAILD} status --json | grep -o '\"shop[^\"]*\"'"

    runs = [(real.begin(real.script_model([once_both_run])), real.model) for _ in range(2)]
    for running, _ in runs:
        real.finish(running)
    names = [re.search('"(shop.*)"', model.outcomes()[0].text)[1] for _, model in runs]
    assert sorted(names) == ["shop", "shop-2"]


def test_a_key_that_codex_has_saved_works_in_the_next_jail(user_jail, keep, play_api, echo):
    codex = Codex(user_jail, keep)
    codex.env["OPENAI_API_KEY"] = codex.env.pop(codex.key)
    codex.write(codex.settings, f'projects."{codex.project}".trust_level = "trusted"')
    play_api(codex, [talk(echo)])
    codex.start([impostor(codex, "codex"), "printenv OPENAI_API_KEY | codex login --with-api-key"]).finish()
    tmux = keep(Tmux(codex))
    tmux.type(f"jaild agent -- codex --model=mock '{PROMPT}'\r")
    tmux.expect(re.escape(LAST_WORDS))
    tmux.press("C-d")
    tmux.expect(r"^\$\Z")
    assert codex.model.keys == {KEY} and f"jaild: denied {echo.rule} to nc" in codex.model.outcomes()[0].text


def test_what_the_agent_itself_is_denied_is_told_when_it_has_left_the_screen(script, keep, serve):
    own, commands = serve(), serve()
    lines = ["#!/bin/bash", talk(own), talk(own), f"{talk(commands)} 2>output", "echo ready", "read"]
    script.write(script.top / "codex", "\n".join(lines), 0o755)
    tmux = keep(Tmux(script))
    tmux.type(f"jaild agent -q -- {script.top}/codex\r")
    tmux.expect("^ready")
    assert "jaild:" not in tmux.screen() and f"denied {commands.rule}" in script.path("output").read_text()
    tmux.press("Enter")
    tmux.expect(r"^\$\Z")
    assert re.findall(r"jaild: denied (\S+)", tmux.screen()) == [own.rule]


@pytest.mark.parametrize("options", [[], ["--no-private-caches"], ["--allow-write", "~"]], ids=str)
@pytest.mark.parametrize("agent", AGENTS)
def test_changed_settings_are_kept_for_the_project_alone(script, agent, options):
    file, other = script.write(f"{agent.settings}.more", "host\n"), script.mkdir(script.top / "other")
    change = f"echo jail >> {file}; cat {file}"
    outputs = [script.run(change, name=agent.name, options=options, cwd=cwd).stdout for cwd in (".", ".", other)]
    assert outputs == ["host\njail\n", "host\njail\njail\n", "host\njail\n"] and file.read_text() == "host\n"


def test_without_an_overlay_the_agent_still_finds_its_settings_and_login(script):
    for name in "config.toml", "auth.json", "history.jsonl":
        script.write(f"~/.codex/{name}", f"{name}\n")
    words = script.command_line([impostor(script, "codex"), "cd ~/.codex; cat *.*; touch new shell_snapshots/new"])
    result = script.jails.spawn([*refusing("fsconfig", errno.EACCES, {1: 0}), *words], cwd=script.project).finish()
    assert result[:2] == (0, "auth.json\nconfig.toml\n") and not script.path("~/.codex/new").exists()


def test_a_moved_folder_is_private_too_and_only_a_rule_for_it_opens_the_hosts(script):
    folder = script.env["CODEX_HOME"] = script.path("~/moved/codex")
    assert script.run(f"touch {folder}/new").status == 0 and list(folder.iterdir()) == []
    assert script.run(f"touch {folder}/new", options=["--allow-write", folder]).status == 0
    assert (folder / "new").exists()
    for flag in "--deny-write", "--deny-read":
        assert f"private copy of its folder {folder}" in script.refusal(options=[flag, folder])


def test_only_the_agents_own_login_is_shown_and_the_user_is_told(script):
    assert "login" not in script.run("true").stderr
    own = script.write("~/.codex/auth.json", "own\n")
    for name in "~/.gemini/oauth_creds.json", "~/.codex/shell_snapshots/outside.sh":
        script.write(name, "other\n")
    show = "cat ~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.codex/shell_snapshots/*"
    result = script.run(f"{show}; echo renewed > {own}; cat {own}", options=["-q"])
    assert result.stdout == "own\nrenewed\n" and own.read_text() == "own\n"
    assert f"every command can read the login in {own}" in result.stderr
    result = script.run(show, options=["--deny-read", own])
    assert result.stdout == "" and "login" not in result.stderr
    script.run(f"echo renewed > {own}", options=["--allow-write", own])
    assert own.read_text() == "renewed\n"


def test_no_jail_of_another_agent_shows_a_login(script, agent):
    names = ["~/.codex/.env", "~/.codex/shell_snapshots/outside.sh", "~/.gemini/gemini-credentials.json",
             "~/.local/share/opencode/mcp-auth.json"]
    for desk in script, agent:
        for name in names:
            desk.write(name, f"{name}\n")
    show = f"cat {' '.join(names)}"
    assert agent.jailed(show).stdout == ""
    assert [script.run(show, name=name).stdout.split() for name in ("codex", "gemini", "opencode")] == \
        [[names[0]], [names[2]], [names[3]]]


@pytest.mark.parametrize("link, target", [("config.toml", "dot/file"), ("skills/own", "dot")])
def test_what_a_setting_links_to_is_protected(script, link, target):
    file = script.write("dot/file", "host\n")
    (script.mkdir(script.path("~/.codex/skills")).parent / link).symlink_to(script.path(target))
    script.path("~/.codex/skills/project").symlink_to(script.project)
    result = script.run(f"echo jail >> {file}; touch note")
    assert file.read_text() == "host\n" and "protected" in result.stderr and script.path("note").exists()


@pytest.mark.parametrize("name, file", [("gemini", ".env"), ("codex", "tui.json")])
def test_a_file_that_steers_the_hosts_agent_cannot_be_planted(script, name, file):
    assert "protected" in script.run(f"echo x > {file}", name=name).stderr and not script.path(file).exists()
    script.write(file, "")
    assert script.run(f"echo x > {file}", name=name, options=["--allow-write", file]).status == 0


@pytest.mark.parametrize("settings, is_read_only", [
    ('sandbox_mode = "read-only"', True),
    ("\ufeffmodel = 'é'\r\n\r\n# [a]\r\n  sandbox_mode='read-only' # b\r\n[c]\r\n", True),
    ('\ufeffsandbox_mode = "read-only"', True),
    ('sandbox_mode = "workspace-write"\n [profiles.careful]\nsandbox_mode = "read-only"', False),
    ('# sandbox_mode = "read-only"', False)])
def test_codexs_read_only_mode_holds_in_the_jail(script, settings, is_read_only):
    script.write(Codex.settings, settings)
    result = script.run("touch note")
    assert script.path("note").exists() != is_read_only == ("says read-only" in result.stderr)
    assert script.run("touch note", options=["--allow-write", "."]).status == 0


def test_a_planted_link_in_place_of_a_login_shows_no_other_key(script):
    folder, key = script.mkdir(script.path("~/.codex")), script.write("~/.ssh/key", "secret")
    (folder / "auth.json").symlink_to(key)
    assert script.run(f"cat {key}", options=["--allow-write", folder]).stdout == ""


def test_a_key_in_a_login_can_be_masked(user_jail, keep, play_api):
    codex = Codex(user_jail, keep)
    login = codex.write("~/.codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": codex.env.pop(codex.key)})
    play_api(codex, [f"cat {login}"])
    entry = {"path": str(login), "mode": "mask", "extract": 'KEY": "([^"]+)', "injectHosts": [codex.host]}
    codex.finish(codex.begin(["-c", codex.write("rules.json", {"credentials": {"files": [entry]}})]))
    [outcome] = codex.model.outcomes()
    assert codex.model.keys == {KEY} and "apikey" in outcome.text and KEY not in outcome.text
    assert "can read the login" not in codex.result.stderr


def test_saved_rules_and_named_files_apply_but_not_claude_codes_settings(script, serve):
    saved, named, claudes = serve(), serve(), serve()
    script.write(".claude/settings.json", domains(claudes.rule))
    running = script.begin(f"echo; read; {talk(saved)}")
    running.stdout.readline()
    script.jails.spawn(script.with_variables(JAILD, "allow", "--save", "shop", saved.rule)).finish()
    assert running.finish(b"\n").stdout == "hello\n"
    rules = script.write("rules.json", domains(named.rule))
    script.run("; ".join(map(talk, (saved, named, claudes))), options=["-c", rules])
    assert [server.connections() for server in (saved, named, claudes)] == [2, 1, 0]


def test_the_advice_for_a_denied_write_works(script):
    note = script.mkdir(script.path("~/notes")) / "note"
    running = script.begin(f"touch {note} 2>&1 | head -1; read; touch {note}")
    assert f"jaild allow shop write:{note}" in running.stdout.readline().decode()
    script.ask("allow", "shop", f"write:{note.parent}")
    assert running.finish(b"\n").status == 0 and note.exists()


@pytest.mark.parametrize("cwd", ["~/", "/"])
def test_it_does_not_start_in_the_home_or_above(script, cwd):
    assert "could write all your files" in script.refusal(cwd=cwd)


def test_a_base_url_is_allowed_and_gets_the_key(script):
    script.env.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL="https://gateway.test:8443/v1")
    result = script.run("jaild status --json", name="gemini")
    status = json.loads(result.stdout)
    assert "gateway.test:8443" in status["allow"]
    assert status["secrets"] == [f"GEMINI_API_KEY@gateway.test:8443,{Gemini.host}"]
    assert "no TLS" not in result.stderr
    script.env["GOOGLE_GEMINI_BASE_URL"] = "http://gateway.test"
    assert "gateway.test:80 gets only a stand-in" in script.run("true", name="gemini").stderr


def test_under_claude_code_a_gateway_gets_its_key(agent, shop, token):
    agent.env.update(OPENAI_API_KEY=token, OPENAI_BASE_URL=f"https://{API}")
    request = 'curl -sH "Authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL/user'
    result = agent.jailed(f"echo $OPENAI_API_KEY; {request}", options=["--allow", API])
    assert "welcome" in result.stdout and token not in result.stdout


@pytest.mark.parametrize("name", ["GOOGLE_API_KEY", "OPENCODE_API_KEY", "CODEX_ACCESS_TOKEN"])
def test_a_key_is_replaced_where_users_export_it(script, name):
    script.env[name] = KEY
    files = ["~/.bash_aliases", "~/.env", "~/.config/fish/config.fish"]
    for file in files:
        script.write(file, f"export {name}={KEY}\n")
    lines = script.run(f"cat {' '.join(files)}; echo export {name}=${name}").stdout.splitlines()
    assert lines == lines[:1] * 4 and KEY not in lines[0]


def test_well_known_variables_are_secrets_unasked_under_every_agent(script, agent):
    def values(settings):
        show = "echo $GH_TOKEN $OPENAI_API_KEY $OTHER_TOKEN"
        for desk in script, agent:
            desk.env.update(GH_TOKEN=KEY, OPENAI_API_KEY="placeholder", OTHER_TOKEN="another-made-up-value")
        options = ["-c", script.write("rules.json", {"sandbox": {"credentials": settings}})]
        return [run(show, options=options).stdout.split() for run in (script.run, agent.jailed)]

    for token, *rest in values({}):
        assert token != KEY and len(token) == len(KEY) and rest == ["placeholder", "another-made-up-value"]
    assert [found[0] for found in values({"preset": "none"})] == [KEY, KEY]
    assert [found[0] for found in values({"envVars": [{"name": "GH_TOKEN", "mode": "deny"}]})] == ["placeholder"] * 2


def test_claude_codes_own_key_is_hidden_unless_it_is_named_as_a_secret(agent):
    agent.env["ANTHROPIC_API_KEY"] = KEY
    script = "printenv ANTHROPIC_API_KEY; jailed 'printenv ANTHROPIC_API_KEY'"
    assert agent.run(script).stdout.split() == [KEY]
    outside, inside = agent.run(script, options=["--secret", "ANTHROPIC_API_KEY"]).stdout.split()
    assert outside == KEY != inside
