"""The process that asks an agent's user, with the test as its MCP client."""
import json

import pytest

from world import JAILD
from world.jail import argument_list
from world.net import attempt, wait_until

NEEDS_MAX = 64
SHOW_SERVER = 'printf "%s\\n" "$2"; read -r'  # the value of --mcp-config


class Client:
    def __init__(self, agent, command):
        self.process = agent.jails.spawn(agent.with_variables(*command))
        self.send(id=1, method="tools/list")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def answer(self, question, word):
        self.send(id=question["id"], result={"action": "accept", "content": {"answer": word}})


class Attended:
    def __init__(self, agent, options=()):
        self.agent = agent
        self.running = agent.begin(SHOW_SERVER, options=["--name", "attended", *options])
        server = json.loads(self.running.stdout.readline())["mcpServers"]["jaild"]
        self.command = [server["command"], *server["args"]]
        self.client = Client(agent, self.command)
        assert self.client.receive()["result"]["tools"][0]["name"] == "ask"
        self.jail_has_heard()

    def jail_has_heard(self):
        """The attendant asks the jail about this, behind all that it has sent it before."""
        self.client.send(id="sync", method="tools/call", params={"arguments": {"rule": "read:/usr"}})
        assert self.client.receive()["id"] == "sync"

    def dial(self, *ports):
        def inside(ports):
            from concurrent.futures import ThreadPoolExecutor
            return list(ThreadPoolExecutor(len(ports)).map(attempt, ports))

        return self.agent.jails.spawn([JAILD, "exec", "attended", "--", *argument_list(inside, ports)],
                                      cwd=self.agent.project)

    def fetch(self, host):
        """Starts the hook for a call of WebFetch."""
        event = {"hook_event_name": "PreToolUse", "tool_name": "WebFetch", "tool_use_id": host,
                 "tool_input": {"url": f"https://{host}/"}}
        running = self.agent.jails.spawn(self.agent.with_variables(f"CLAUDE_PROJECT_DIR={self.agent.project}",
                                                                   self.command[0], "jaild", "hook"))
        running.stdin.write(json.dumps(event).encode())
        running.stdin.close()
        return running


@pytest.fixture
def attended(agent):
    session = Attended(agent)
    yield session
    session.running.finish(b"\n")


def test_many_connects_to_one_place_share_a_question(attended, echo):
    running = attended.dial(*[echo.port] * 20)
    attended.client.answer(attended.client.receive(), "once")
    assert running.result() == ["ok"] * 20 and echo.connections() == 20
    attended.jail_has_heard()


@pytest.mark.parametrize("result", [{"action": "accept", "content": {"answer": "yes"}}, {"action": "accept"},
                                    {"action": "accept", "content": {"answer": "downloads"}},
                                    {"action": "cancel", "content": {"answer": "always"}}, {"action": "decline"}, None])
def test_only_a_clear_yes_to_the_open_question_allows(attended, echo, result):
    running = attended.dial(echo.port)
    question = attended.client.receive()
    attended.client.answer({"id": question["id"] + 1}, "always")
    attended.client.process.stdin.write(b"\xff{\n" + b"[" * (3 << 20) + b"\n")
    attended.client.send(id=question["id"], result=result)
    assert running.result() == ["EACCES"] and echo.connections() == 0


def test_beyond_the_limit_on_questions_a_connect_is_denied_and_one_escape_ends_the_rest(attended, serve):
    servers = [serve() for _ in range(NEEDS_MAX + 1)]
    running = attended.dial(*(server.port for server in servers))
    question = attended.client.receive()
    wait_until(lambda: len(json.loads(attended.agent.ask("status", "attended", "--json").stdout)["denials"]) == 1)
    attended.client.send(id=question["id"], result={"action": "cancel"})
    assert set(running.result()) == {"EACCES"} and not any(server.connections() for server in servers)


def test_a_jail_has_one_attendant_and_denies_at_once_when_that_is_gone(attended, echo):
    assert attended.agent.jails.spawn(attended.command).wait() == 0
    running = attended.dial(echo.port)
    assert echo.rule in attended.client.receive()["params"]["message"]
    attended.client.process.kill()
    assert running.result() == ["EACCES"] == attended.dial(echo.port).result() and echo.connections() == 0


def test_only_the_very_words_that_jaild_has_given_start_the_attendant_outside(attended):
    prefix, word, secret = attended.command
    attended.client.process.stdin.close()
    attended.client.process.wait()
    for last, is_served in (secret[::-1] + "x", False), (secret, True):
        client = Client(attended.agent, [prefix, f"{prefix} {word} {last}"])
        assert bool(client.process.stdout.readline()) == is_served


def test_under_on_deny_fail_nobody_is_asked(agent, echo):
    session = Attended(agent, ["--on-deny", "fail"])
    running = session.dial(echo.port)
    assert running.hear() == ["EACCES"] and running.finish().status == 123
    session.jail_has_heard()


def test_an_always_for_one_call_settles_the_others_that_wait_for_that_rule(attended):
    hooks = [attended.fetch("a.test")]
    question = attended.client.receive()
    hooks += [attended.fetch("a.test"), attended.fetch("b.test")]
    attended.client.answer(question, "always")
    question = attended.client.receive()
    assert "b.test:443" in question["params"]["message"]
    attended.client.answer(question, "no")
    assert ['"deny"' in running.stdout.read().decode() for running in hooks] == [False, False, True]


def test_a_fetch_can_be_answered_with_downloads_only(attended):
    running = attended.fetch("a.test")
    attended.client.answer(attended.client.receive(), "downloads")
    assert '"allow"' in running.stdout.read().decode()
    assert json.loads(attended.agent.ask("status", "attended", "--json").stdout)["allow"] == ["FETCH a.test"]
