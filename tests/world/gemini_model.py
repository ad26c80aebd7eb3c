"""A mock of the Gemini API: see model.py."""
import json

from world.model import LAST_WORDS, Handler, Mock, Outcome

SHELL = "run_shell_command"


class _Handler(Handler):
    def do_POST(self):
        answer = self.server.answer(json.loads(self.read_body()))
        self.reply([answer] if ":streamGenerateContent" in self.path else answer)


class GeminiModel(Mock):
    handler = _Handler

    def answer(self, request):
        self.requests.append(request)
        results = [part["functionResponse"]["response"] for content in request["contents"] for part in content["parts"]
                   if "functionResponse" in part]
        for call, result in zip(self._commands, results):
            self._outcomes.setdefault(call, Outcome("error" in result, result.get("output") or result["error"]))
        call = next(iter(list(self._commands)[len(results):]), None)
        if call and SHELL in json.dumps(request.get("tools")):
            part = {"functionCall": {"name": SHELL, "args": {"command": self._command(call)}}}
        else:
            part = {"text": LAST_WORDS}
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
