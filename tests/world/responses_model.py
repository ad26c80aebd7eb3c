"""A stand-in for the Responses API, which has Codex run shell commands and records what came of them."""
import contextlib
import json
from http.server import BaseHTTPRequestHandler

from world.echo import Echo
from world.model import LAST_WORDS


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        item = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        events = [{"type": "response.created", "response": {"id": "response"}},
                  {"type": "response.output_item.done", "item": item},
                  {"type": "response.completed", "response": {"id": "response"}}]
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)


class ResponsesModel(Echo):
    """Asks for each command in turn, then says LAST_WORDS. `url` is a provider's base_url."""

    def __init__(self, port, commands):
        self._commands = {f"call_{number}": command for number, command in enumerate(commands)}
        self.outputs = []
        super().__init__(port)
        self.url = f"http://{self.host}:{self.port}/v1"

    def _serve(self, peer):
        with peer, contextlib.suppress(OSError):
            _Handler(peer, peer.getpeername(), self)

    def answer(self, request):
        done = {item["call_id"]: item["output"] for item in request["input"] if item["type"] == "function_call_output"}
        self.outputs = list(done.values())
        for call, command in self._commands.items():
            if call not in done:
                arguments = {"cmd": command, "login": False, "yield_time_ms": 30000}
                return {"type": "function_call", "call_id": call, "name": "exec_command",
                        "arguments": json.dumps(arguments)}
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
