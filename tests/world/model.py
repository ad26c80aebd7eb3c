"""A stand-in for the Messages API, which has an agent run shell commands and records what came of them."""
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


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.path.partition("?")[0] != "/v1/messages":
            return self.send_error(404)
        request = json.loads(body)
        message = self.server.answer(request)
        if request.get("stream"):
            kind = "text/event-stream"
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        else:
            kind, text = "application/json", json.dumps(message)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


class Model(Echo):
    """Asks for each command in turn, then says LAST_WORDS. `url` is for ANTHROPIC_BASE_URL.

    A command is a line for the tool Bash, or a Call. It can also be a function that returns one of those. That runs
    once, when the earlier commands have ended, and plays the user.
    """

    def __init__(self, port, commands):
        self._commands = {f"toolu_{number}": command for number, command in enumerate(commands)}
        self._outcomes = {}
        self.requests = []
        super().__init__(port)
        self.url = f"http://{self.host}:{self.port}"

    def _serve(self, peer):
        with peer, contextlib.suppress(OSError):
            _Handler(peer, peer.getpeername(), self)

    def _call(self, key):
        if callable(self._commands[key]):
            self._commands[key] = self._commands[key]()
        command = self._commands[key]
        return Call("Bash", {"command": command}) if isinstance(command, str) else command

    def answer(self, request):
        """Goes by the conversation alone, so that a request that is sent twice has the same answer."""
        self.requests.append(request)
        results = {block["tool_use_id"]: block for message in request["messages"]
                   for block in _blocks(message["content"]) if block["type"] == "tool_result"}
        for call, result in results.items():
            text = "".join(block.get("text", "") for block in _blocks(result.get("content", "")))
            self._outcomes.setdefault(call, Outcome(result.get("is_error", False), text))

        # An agent also asks side questions, such as for a title. It offers no tools with those.
        has_bash = any(tool["name"] == "Bash" for tool in request.get("tools", ()))
        call = next((call for call in self._commands if call not in results), None)
        if has_bash and call:
            stop = "tool_use"
            tool, arguments = self._call(call)
            block = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        else:
            stop, block = "end_turn", {"type": "text", "text": LAST_WORDS}
        return {"type": "message", "id": f"msg_{len(results)}", "role": "assistant", "model": request["model"],
                "content": [block], "stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}

    def outcomes(self):
        """What the agent has reported of each command so far, in order."""
        return list(self._outcomes.values())
