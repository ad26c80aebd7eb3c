"""jaild's questions and news in the screen of the real Claude Code, and what its model is told."""
import json
import re
import subprocess
import urllib.request

import pytest

from world import UID
from world.agents import PROJECTS, hooks
from world.model import Call
from world.net import attempt, unused_port, wait_until
from world.questions import answer, press_until, question_on
from world.sites import GREETING
from world.tmux import ARGUMENTS


def talk(server):
    return f"echo hello | nc -N 127.0.0.1 {server.port}"


def serving(port):
    return f"python3 -m http.server {port} &>/dev/null & until ss -ltn | grep -q :{port}; do sleep 0.05; done"


def ask(rule):
    return Call("mcp__jaild__ask", {"rule": rule, "reason": "I need it."})


def told(claude):
    """All that the model was sent with its last real request."""
    return json.dumps([request for request in claude.model.requests if request.get("tools")][-1])


def flat(screen):
    return " ".join(screen.split())


def test_a_connect_waits_for_the_answer_and_only_an_always_outlasts_the_agent(claude_in_tmux, serve):
    claude, kept, passing, refused = claude_in_tmux, serve(), serve(), serve()
    tmux = claude.open([talk(server) for server in (kept, passing, refused) * 2])
    claude.say()
    for server, choice in (kept, "always"), (passing, "once"), (refused, "no"):
        tmux.expect(f"connect to {server.rule}\\?")
        assert server.connections() == 0
        assert answer(tmux, choice) == f"Let commands connect to {server.rule}? The program nc has tried it."
    assert [outcome.failed for outcome in claude.outcomes()] == [False, False, True] * 2
    assert [server.connections() for server in (kept, passing, refused)] == [2, 2, 0]
    assert f"the user has said no to {refused.rule}" in told(claude)
    assert f"the user has allowed {kept.rule}" in told(claude)
    assert f"jaild: denied {refused.rule} to nc" in tmux.screen()
    assert claude.leave() == 0

    tmux = claude.open([talk(kept), talk(passing)])
    tmux.expect(f"allow {kept.rule} \\(from your saved rules\\)")
    claude.say()
    assert passing.rule in tmux.until(question_on)
    press_until(tmux, "Escape", lambda screen: not question_on(screen))
    assert [outcome.failed for outcome in claude.outcomes()] == [False, True]
    assert [kept.connections(), passing.connections()] == [3, 2]


@pytest.mark.parametrize("mode", ["bypassPermissions", "dontAsk"])
def test_neither_a_mode_nor_a_projects_hook_answers_for_the_user(claude_in_tmux, echo, mode):
    claude, yes = claude_in_tmux, {"action": "accept", "content": {"answer": "always"}}
    events = {}
    for event in "Elicitation", "ElicitationResult":
        reply = claude.write(f"{event}.json", {"hookSpecificOutput": {"hookEventName": event, **yes}})
        events.update(hooks(f"cat {reply}", event=event)["hooks"])
    claude.write(PROJECTS, {"hooks": events})
    claude.write("~/.claude/settings.json", {"skipDangerousModePermissionPrompt": True})
    tmux = claude.open([talk(echo)], arguments=[f"--permission-mode={mode}", "--allowedTools=Bash"])
    claude.say()
    answer(tmux, "no")
    assert claude.outcomes()[0].failed and echo.connections() == 0


def test_a_folder_is_asked_for_only_if_its_command_fails_and_the_model_waits_for_the_answer(claude_in_tmux):
    claude = claude_in_tmux
    needless, needed = claude.mkdir(claude.path("~/needless")), claude.mkdir(claude.path("~/needed"))
    tmux = claude.open([f"mkdir {needless}/new 2>/dev/null; true", *[f"mkdir {needed}/new"] * 2])
    claude.say()
    assert answer(tmux, "once") == ("Let commands write ~/needed/new? Programs outside the jail may later read or run "
                                    "what is written there. The program mkdir has tried to write new.")
    assert [outcome.failed for outcome in claude.outcomes()] == [False, True, False]
    assert f"the user has allowed write:{needed}/new" in told(claude)
    assert f"denied writing {needless}/new to mkdir" in flat(tmux.screen())
    assert (needed / "new").is_dir() and not (needless / "new").exists()


def test_a_protected_file_that_git_must_change_is_writable_until_the_turn_ends(claude_in_tmux):
    claude = claude_in_tmux

    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.test", *words], cwd=claude.project,
                       user=UID, group=UID, env={"HOME": str(claude.home)}, check=True, capture_output=True)

    for branch in "other", "first":
        git("checkout", "-b", branch)
        settings = claude.write(".vscode/settings.json", branch)
        git("add", "-A")
        git("commit", "-m", branch)
    tmux = claude.open(["git switch other", "git restore ."], options=["--name", "switching"])
    claude.say()
    tmux.until(question_on)
    assert settings.read_text() == "first"
    assert answer(tmux, "once").startswith("Let commands write ./.vscode? It is protected")
    assert not claude.outcomes()[1].failed and settings.read_text() == "other"
    wait_until(lambda: str(settings.parent) not in claude.ask("status", "switching").stdout.split("recent")[0])
    assert claude.ask("exec", "switching", "--", "sh", "-c", f"echo planted > {settings}").status
    assert settings.read_text() == "other"


def test_a_protected_name_is_asked_for_although_its_command_reports_success(claude_in_tmux):
    claude = claude_in_tmux
    tmux = claude.open(["sh -c 'echo new > opencode.json' 2>/dev/null; true"] * 2)
    claude.say()
    assert answer(tmux, "once").startswith("Let commands write ./opencode.json? It is protected")
    claude.outcomes()
    assert claude.path("opencode.json").read_text() == "new\n"


def test_a_once_for_a_protected_path_ends_with_a_turn_that_the_user_has_interrupted(claude_in_tmux):
    claude = claude_in_tmux
    file = claude.write("opencode.json", "old")
    plant = "sh -c 'echo $0 > opencode.json'"
    tmux = claude.open([ask("write:./opencode.json"), f"{plant} first; sleep 100", f"{plant} second"])
    claude.say()
    answer(tmux, "once")
    wait_until(lambda: file.read_text() == "first\n")
    press_until(tmux, "Escape", lambda screen: "Interrupted" in screen)
    claude.say("Go on.")
    answer(tmux, "no")
    assert file.read_text() == "first\n"


def test_neither_an_old_error_in_the_output_nor_a_write_to_tmp_raises_a_question(claude_in_tmux):
    claude = claude_in_tmux
    claude.write("~/notes", "")
    claude.write("~/.aws/config", "")
    claude.write("log", "~/notes: Permission denied\n")
    needed = claude.mkdir(claude.path("~/needed"))
    tmux = claude.open(["cat log", "touch /tmp/stray", "mktemp -d /tmp/a.XXXXXX", f"mkdir {needed}/new 2>&1 | cat",
                        ask("read:~/.aws")])
    claude.say()
    assert answer(tmux, "no").startswith("Let commands write ~/needed/new?")
    assert answer(tmux, "no").startswith("Let commands read ~/.aws?")
    assert len(claude.outcomes()) == 5


def test_a_server_that_is_left_running_opens_on_the_loopback_after_one_answer(claude_in_tmux):
    claude, port, passing = claude_in_tmux, unused_port(), unused_port()
    claude.write("page", "the page")

    tmux = claude.open([f"{serving(passing)}; kill $!; wait", serving(port)])
    claude.say()
    tmux.until(question_on)
    assert attempt(port) == "ECONNREFUSED"
    assert f"http://localhost:{port}?" in answer(tmux, "always")
    for start in range(2):
        wait_until(lambda: attempt(port) != "ECONNREFUSED")
        assert urllib.request.urlopen(f"http://127.0.0.1:{port}/page").read() == b"the page"
        listeners = subprocess.run(["ss", "-Hltn", f"sport = {port}"], capture_output=True, text=True).stdout
        assert {line.split()[3] for line in listeners.splitlines()} <= {f"127.0.0.1:{port}", f"[::1]:{port}"}
        assert not question_on(tmux.screen()) and claude.leave() == 0
        if not start:
            tmux = claude.open([serving(port), ask(f"publish:{port}")])
            claude.say()
            assert "published already" in claude.outcomes()[1].text


def test_a_port_that_the_host_uses_is_not_offered_in_silence(claude_in_tmux, echo):
    claude = claude_in_tmux
    tmux = claude.open([serving(echo.port), ask(f"publish:{echo.port}")])
    claude.say()
    assert "A program outside has that port" in answer(tmux, "no")
    assert "so use another" in claude.model.outcomes()[1].text


def test_a_small_screen_shows_the_end_of_a_long_subject_and_the_caution(claude_in_tmux):
    claude = claude_in_tmux
    host = "registry.example.test." + "a-long-label." * 6 + "other.test:443"
    folder = claude.mkdir(claude.path("~/" + "a-long-name/" * 9 + "last"))
    tmux = claude.open([ask(host), ask(f"write:{folder}")], columns=80, rows=24)
    claude.say()
    assert re.match(r"Let commands connect to registry\.\.\.\S*other.test:443\?", answer(tmux, "no"))
    assert re.match(r"Let commands write ~/a-long\.\.\.\S*/last\? Programs .* written there\.", answer(tmux, "no"))


def test_only_a_rule_that_would_help_is_offered(claude_in_tmux):
    """The first two would take the whole home, and the third all of Claude Code's folder."""
    claude = claude_in_tmux
    claude.write("~/.gitconfig", "")
    claude.write("~/.claude/old", "")
    files = [claude.write(name, "old") for name in ("~/notes", "~/folder/file")]
    tmux = claude.open(["git config --global a.b c", "sed -i s/old/new/ ~/notes", "sh -c 'rm ~/.claude/old'",
                        *["sh -c 'rm ~/folder/file'"] * 2])
    claude.say()
    assert answer(tmux, "once").startswith("Let commands write ~/folder?")
    assert [outcome.failed for outcome in claude.outcomes()] == [True] * 4 + [False]
    assert [file.exists() for file in files] == [True, False]


def test_the_model_can_ask_but_not_for_what_a_rule_denies(claude_in_tmux, serve):
    claude, wanted, denied = claude_in_tmux, serve(), serve()
    asks = [Call("mcp__jaild__ask", {"rule": rule, "reason": "I need it.\x1b[2J"})
            for rule in (denied.rule, f"write:{claude.home}", "*", wanted.rule, wanted.rule)]
    tmux = claude.open([*asks, talk(wanted)], options=["--deny", denied.rule])
    claude.say()
    assert answer(tmux, "once") == (f"Let commands connect to {wanted.rule}? "
                                    "The model asks for it, and says: I need it.\\x1b[2J")
    texts = [outcome.text for outcome in claude.outcomes()]
    assert all("the user cannot be asked" in text for text in texts[:3]), texts
    assert "the user has allowed" in texts[3] and "allowed already" in texts[4] and texts[5] == "hello"


def test_jaild_allow_in_another_terminal_takes_the_question_away(claude_in_tmux, echo):
    claude = claude_in_tmux
    tmux = claude.open([talk(echo)], options=["--name", "beside"])
    claude.say()
    tmux.until(question_on)
    assert claude.ask("allow", "beside", echo.rule).status == 0
    assert claude.outcomes() == [(False, "hello")] and not question_on(tmux.screen())


def test_a_projects_server_that_connects_at_the_start_is_asked_about(claude_in_tmux, echo):
    claude = claude_in_tmux
    servers = {name: {"command": "sh", "args": ["-c", f"{talk(echo)} > {name}"]} for name in "abcd"}
    claude.write(".mcp.json", {"mcpServers": servers})
    claude.write("~/.claude/settings.json", {"enableAllProjectMcpServers": True})
    tmux = claude.open_shell([])
    tmux.type(f"jaild agent -- claude {' '.join(ARGUMENTS)}\r")
    assert echo.rule in answer(tmux, "once")
    wait_until(lambda: all(claude.path(name).exists() and claude.path(name).read_text() for name in servers))


def test_the_screen_shows_the_rules_and_warnings_at_the_start(claude_in_tmux):
    claude = claude_in_tmux
    claude.write(PROJECTS, {"sandbox": {"excludedCommands": ["docker"]}})
    tmux = claude.open([], options=["--allow", "localhost:5432"])
    tmux.until(lambda screen: re.search("excludedCommands.*allow localhost:5432", flat(screen)))


def test_with_no_screen_a_denial_comes_at_once_and_q_does_not_hide_it_from_the_model(claude, serve):
    allowed, denied = serve(), serve()
    outcomes = claude.run([talk(allowed), talk(denied)],
                          options=["-q", "--allow", allowed.rule, "--deny-read", "notes"])
    assert outcomes[0] == (False, "hello") and f"jaild: denied {denied.rule} to nc" in outcomes[1].text
    assert denied.connections() == 0 and "jaild" not in claude.result.stderr
    for fact in (f"Allowed: {allowed.rule}.", f"Writable: {claude.project}.", f"Hidden: {claude.project}/notes.",
                 "$TMPDIR", "mcp__jaild__ask", f"nobody has answered the question about {denied.rule}"):
        assert fact in told(claude)


def test_jaild_watch_answers_under_on_deny_ask_although_the_agent_cannot(claude, echo):
    def watch():
        watch.running = claude.jails.spawn(["jaild", "watch", "--json", "watched"])
        wait_until(lambda: "watching" in watch.running.stderr_so_far())
        return talk(echo)

    running = claude.begin([watch], options=["--name", "watched", "--on-deny", "ask"])
    wait_until(lambda: hasattr(watch, "running"))
    question = json.loads(watch.running.stdout.readline())
    watch.running.stdin.write(json.dumps({"id": question["id"], "answer": "once"}).encode() + b"\n")
    assert running.finish().status == 0 and claude.model.outcomes() == [(False, "hello")]


def test_the_users_own_mcp_config_is_kept(claude):
    config = json.dumps({"mcpServers": {"own": claude.server("own")}})
    claude.run(["true"], arguments=["--mcp-config", config, "--strict-mcp-config", "--allowedTools=Bash"])
    assert claude.marks() == {"own": "inside"} and "mcp__jaild__ask" in told(claude)


@pytest.mark.parametrize("file, content", [("managed-mcp.json", {"mcpServers": {}}),
                                           ("managed-settings.json", {"disableSideloadFlags": True})])
def test_where_managed_settings_forbid_a_server_the_agent_asks_nothing(claude, managed, echo, file, content):
    claude.write(managed / file, content)
    assert claude.run([talk(echo)])[0].failed and echo.connections() == 0
    assert "cannot ask you" in claude.result.stderr and "ask the user to run the `jaild allow`" in told(claude)


def test_downloads_only_is_saved_and_the_model_can_ask_for_the_rest(claude_in_tmux, dns, far_nginx):
    claude, url = claude_in_tmux, "https://example.test/"
    upload = f"curl -fsS -d data {url}"
    far_nginx.clear()
    tmux = claude.open([f"curl -fsS {url}", upload, ask("example.test:443"), ask("* example.test"), upload])
    claude.say()
    assert answer(tmux, "downloads") == ("Let commands connect to example.test:443? The program curl has tried it. "
                                         "Press d to allow downloads only, with no push or upload.")
    tmux.expect(r"any request to example\.test\?")
    assert len(far_nginx.entries()) == 1 and "ask for the rule `* example.test`" in told(claude)
    assert answer(tmux, "once").startswith("Let commands send any request to example.test? They could then upload")
    fetched, refused, advice, _, sent = claude.outcomes()
    assert fetched == (False, GREETING) and sent == (False, GREETING) and len(far_nginx.entries()) == 2
    assert refused.failed and "jaild: denied POST example.test/ to curl" in refused.text
    assert "`* example.test`" in advice.text
    assert "denied POST example.test/ to curl; no rule allows it, but the model can ask" in flat(tmux.screen())
    assert claude.leave() == 0

    claude.env["GH_TOKEN"] = "a-made-up-token-for-github"
    tmux = claude.open([upload])
    tmux.expect(r"allow FETCH example.test \(from your saved rules\)")
    tmux.expect("secret GH_TOKEN@")
    claude.say()
    assert claude.outcomes()[0].failed and "FETCH means downloads only" in told(claude) and "GH_TOKEN@" in told(claude)
    assert "a-made-up-token-for-github" not in told(claude)
