"""A stand-in for Anthropic's and OpenAI's APIs that makes the tool calls a test has planned."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

USAGE = {"input_tokens": 700, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 15_000}
OUTPUT_TOKENS = 120


def bash(command):
    return "Bash", {"command": command}


def subagent(prompt):
    return "Agent", {"description": "Help", "prompt": prompt, "run_in_background": False}


class ScriptedModel(ThreadingHTTPServer):
    """Tells conversations apart by the prompt that they were given last, so a subagent has its own plan."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Api)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.plans, self.heard, self.tools, self.numbers = {}, {}, [], count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def plan(self, *calls):
        """Returns the prompt that makes the model ask for these calls, one a turn."""
        prompt = f"Do job <{next(self.numbers)}>."
        self.plans[prompt] = list(calls)
        return prompt

    def next_call(self, request):
        messages = request.get("messages") or request["input"]
        typed = json.dumps([message for message in messages if message.get("role") == "user"])
        prompt = max((prompt for prompt in self.plans if prompt in typed), key=typed.rfind, default=None)
        self.heard[prompt] = json.dumps(messages)
        self.tools = [tool.get("name") for tool in request.get("tools", [])]
        return self.plans[prompt].pop(0) if self.plans.get(prompt) else None

    def events(self, request):
        number, call = next(self.numbers), self.next_call(request)
        if call:
            block = {"type": "tool_use", "id": f"toolu_{number:04}", "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
        message = {"id": f"msg_{number:04}", "type": "message", "role": "assistant", "content": []}
        usage = USAGE | {"output_tokens": 1}
        yield "message_start", {"message": message | {"model": request["model"], "usage": usage}}
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        yield "message_delta", {"delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield "message_stop", {}

    def openai_events(self, request):
        number, call = next(self.numbers), self.next_call(request)
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Finished."}],
        }
        if call:
            item = {"type": "function_call", "call_id": f"call_{number:04}", "name": "exec_command"}
            item["arguments"] = json.dumps({"cmd": call[1]["command"]})
        usage = {"input_tokens": 15_700, "input_tokens_details": {"cached_tokens": 15_000}}
        usage |= {"output_tokens": OUTPUT_TOKENS, "total_tokens": 15_700 + OUTPUT_TOKENS}
        yield "response.output_item.done", {"item": item}
        yield "response.completed", {"response": {"id": f"resp_{number:04}", "usage": usage}}


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/messages": self.server.events, "/v1/responses": self.server.openai_events}
        if (events := apis.get(self.path.split("?")[0])) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Request-Id", f"req_{next(self.server.numbers):04}")
        self.end_headers()
        for name, fields in events(request):
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode())

    def log_message(self, *arguments):
        pass
