"""A mock of the Responses API, for Codex: see model.py. It also takes requests over a WebSocket."""
import base64
import hashlib
import json

from world.model import LAST_WORDS, Handler, Mock, Outcome

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT_FRAME = 0x81  # that is also the last of its message


class _Handler(Handler):
    def do_POST(self):
        body = self.read_body()
        if not self.path.endswith("/responses"):
            return self.send_error(404)
        self.reply(self.server.answer(json.loads(body)))

    def do_GET(self):
        if self.headers["Upgrade"] != "websocket":
            return self.send_error(404)
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.close_connection = True
        while text := self.read_frame():
            self.server.websocket_requests += 1
            for event in self.server.answer(json.loads(text)):
                data = json.dumps(event).encode().ljust(126)  # so that its length always has the form of two bytes
                self.wfile.write(bytes([TEXT_FRAME, 126]) + len(data).to_bytes(2, "big") + data)

    def read_frame(self):
        """None for anything but a whole text."""
        head = self.rfile.read(2)
        if len(head) < 2 or head[0] != TEXT_FRAME:
            return None
        length = head[1] & 127
        if length > 125:
            length = int.from_bytes(self.rfile.read(2 if length == 126 else 8), "big")
        mask = self.rfile.read(4)
        return bytes(byte ^ mask[index % 4] for index, byte in enumerate(self.rfile.read(length)))


class ResponsesModel(Mock):
    handler = _Handler
    websocket_requests = 0

    def answer(self, request):
        """Over a WebSocket, a request has only what is new."""
        self.requests.append(request)
        for item in request["input"]:
            if item.get("type") == "function_call_output":
                self._outcomes.setdefault(item["call_id"], Outcome(None, item["output"]))
        call = next((call for call in self._commands if call not in self._outcomes), None)
        if request.get("generate") is False:  # It only warms the connection up.
            items = []
        elif call:
            arguments = {"cmd": self._command(call), "yield_time_ms": 30000}
            items = [{"type": "function_call", "call_id": call, "name": "exec_command",
                      "arguments": json.dumps(arguments)}]
        else:
            items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}]
        response = {"id": f"response_{len(self.requests)}"}
        return [{"type": "response.created", "response": response},
                *({"type": "response.output_item.done", "item": item} for item in items),
                {"type": "response.completed", "response": response}]
