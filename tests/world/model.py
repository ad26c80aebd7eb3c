"""Mock models, which have an agent run shell commands and record what came of them. Here is the Messages API's."""
import contextlib
import json
from collections import namedtuple
from http.server import BaseHTTPRequestHandler

from world.echo import Echo

LAST_WORDS = "All commands have run."
Outcome = namedtuple("Outcome", "failed text")
Call = namedtuple("Call", "tool input")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _events(message):
    """A message of one block, as the events that stream it."""
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    return [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {**block, **empty}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]


class Handler(BaseHTTPRequestHandler):
    """What the handlers of all mock models share."""
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def parse_request(self):
        is_parsed = super().parse_request()
        for name in ("Authorization", "X-Api-Key", "X-Goog-Api-Key") if is_parsed else ():
            self.server.keys.update(value.removeprefix("Bearer ") for value in self.headers.get_all(name, ()))
        return is_parsed

    def read_body(self):
        return self.rfile.read(int(self.headers["Content-Length"] or 0))

    def reply(self, value):
        """A list is a stream of events."""
        if isinstance(value, list):
            kind = "text/event-stream"
            text = "".join((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                           for event in value)
        else:
            kind, text = "application/json", json.dumps(value)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


class Mock(Echo):
    """Serves with `handler`, and over TLS if it gets an SSLContext. `keys` has each key that a request has shown."""

    def __init__(self, port, commands, host="127.0.0.1", tls=None):
        self._commands = {f"toolu_{number}": command for number, command in enumerate(commands)}
        self._outcomes, self._tls = {}, tls
        self.requests, self.keys = [], set()
        super().__init__(port, host)
        self.url = f"http://{self.host}:{self.port}"

    def _serve(self, peer):
        with peer, contextlib.suppress(OSError):
            with self._tls.wrap_socket(peer, server_side=True) if self._tls else peer as stream:
                self.handler(stream, stream.getpeername(), self)

    def _command(self, key):
        if callable(self._commands[key]):
            self._commands[key] = self._commands[key]()
        return self._commands[key]

    def outcomes(self):
        """What the agent has reported of each command so far, in order."""
        return list(self._outcomes.values())


class _Handler(Handler):
    def do_POST(self):
        body = self.read_body()
        if self.path.partition("?")[0] != "/v1/messages":
            return self.send_error(404)
        request = json.loads(body)
        message = self.server.answer(request)
        self.reply(_events(message) if request.get("stream") else message)


class Model(Mock):
    """Asks for each command in turn, then says LAST_WORDS. `url` is for ANTHROPIC_BASE_URL.

    A command is a line for the agent's shell tool, or a Call. It can also be a function that returns one of those. That
    runs once, when the earlier commands have ended, and plays the user.
    """
    handler = _Handler

    def answer(self, request):
        """Goes by the conversation alone, so that a request that is sent twice has the same answer."""
        self.requests.append(request)
        results = {block["tool_use_id"]: block for message in request["messages"]
                   for block in _blocks(message["content"]) if block["type"] == "tool_result"}
        for call, result in results.items():
            text = "".join(block.get("text", "") for block in _blocks(result.get("content", "")))
            self._outcomes.setdefault(call, Outcome(result.get("is_error", False), text))

        # An agent also asks side questions, such as for a title. It offers no tools with those.
        shell = next((tool["name"] for tool in request.get("tools", ()) if tool["name"].lower() == "bash"), None)
        call = next((call for call in self._commands if call not in results), None)
        if shell and call:
            stop = "tool_use"
            command = self._command(call)
            tool, arguments = Call(shell, {"command": command}) if isinstance(command, str) else command
            block = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        else:
            stop, block = "end_turn", {"type": "text", "text": LAST_WORDS}
        return {"type": "message", "id": f"msg_{len(results)}", "role": "assistant", "model": request["model"],
                "content": [block], "stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
