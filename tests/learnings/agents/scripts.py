"""Writes transcripts as Claude Code does, a turn at a time."""

import json
from datetime import UTC, datetime, timedelta

from learnings.agents.client.readers.claude_code.lines import decode_line
from learnings.agents.client.readers.claude_code.reader import ClaudeCodeReader
from learnings.agents.client.readers.reducer import Reducer

ROOT = "/home/dev/shop"
SONNET = "claude-sonnet-4-5-20250929"
START = datetime(2026, 3, 2, 10, tzinfo=UTC)


class Script:
    """An interactive transcript, or with `stream=True` a headless run's output."""

    def __init__(self, session="s1", *, stream=False, start=START, cwd=ROOT, branch="main", agent=None):
        self.session, self.stream, self.now, self.cwd = session, stream, start, cwd
        self.branch, self.agent = branch, agent
        self.lines, self.count = [], 0
        if stream:
            self.init()

    def init(self):
        return self.add("system", subtype="init", cwd=self.cwd, model=SONNET)

    def add(self, kind, **fields):
        self.now += timedelta(seconds=5)
        if self.stream:
            common = {"session_id": self.session, "parent_tool_use_id": self.agent}
        else:
            common = {"sessionId": self.session, "cwd": self.cwd, "gitBranch": self.branch}
            common |= {
                "timestamp": self.now.isoformat(),
                "isSidechain": bool(self.agent),
                "agentId": self.agent,
            }
        self.lines.append({"type": kind, **common, "uuid": self.new_id("line"), **fields})
        return self

    def new_id(self, prefix):
        self.count += 1
        return f"{prefix}_{self.session}_{self.agent or 'main'}_{self.count}"

    def prompt(self, text):
        return self.add("user", message={"role": "user", "content": text})

    def reply(self, key=None, *, model=SONNET, input=1000, output=100, stop="end_turn", content=(), **usage):
        """At the default size and model, a reply costs $0.0045."""
        usage = {"input_tokens": input, "output_tokens": output, **usage}
        message = {"id": key or self.new_id("msg"), "model": model, "stop_reason": stop, "usage": usage}
        return self.add("assistant", message=message | {"content": list(content)})

    def ask(self, tool, arguments, message=None):
        call = self.new_id("toolu")
        self.reply(message, content=[{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        return call

    def answer(self, call, output="", failed=False):
        block = {"type": "tool_result", "tool_use_id": call, "content": output}
        return self.add("user", message={"content": [block | ({"is_error": True} if failed else {})]})

    def tool(self, tool, error=None, output="", **arguments):
        return self.answer(self.ask(tool, arguments), error or output, failed=error is not None)

    def bash(self, command, error=None, output="", **arguments):
        return self.tool("Bash", error, output, command=command, **arguments)

    def result(self, cost, *, input=5000, output=500, denied=(), **fields):
        usage = {SONNET: {"inputTokens": input, "outputTokens": output, "costUSD": cost}}
        defaults = {"subtype": "success", "is_error": False, "total_cost_usd": cost, "modelUsage": usage}
        denials = [{"tool_use_id": call} for call in denied]
        return self.add("result", **(defaults | fields), permission_denials=denials)

    def mistype_option(self):
        error = "Exit code 1\nerror: unknown option '--owner'\n(Did you mean --ownerId?)"
        return self.bash("tracker list --owner kx7qpwmdzt", error).bash("tracker list --ownerId kx7qpwmdzt")

    @property
    def text(self):
        return "".join(json.dumps(line) + "\n" for line in self.lines)

    def save(self, folder, name=None):
        file = folder / (name or f"{self.session}.jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.text)
        return file

    def reduced(self):
        reader, reducer = ClaudeCodeReader(), Reducer()
        for number, line in enumerate(self.lines, 1):
            reducer.feed(reader.events(decode_line(json.dumps(line)), number))
        [report] = reducer.reports()
        return report


TOKEN = "ghp_" + "a1B2" * 9
PRIVATE = ["walrus", TOKEN, "hunter2x9"]


def private_script():
    """A session with private text in every place that a transcript can hold it."""
    script = Script().prompt("Plan the walrus merger")
    script.reply(content=[{"type": "text", "text": "The walrus"}, {"type": "thinking", "thinking": "walrus"}])
    script.add("summary", summary="walrus").tool("Read", output="walrus = 1", file_path=f"{ROOT}/a.py")
    script.tool(
        "Edit",
        "String to replace not found in file.\nString: walrus",
        file_path=f"{ROOT}/a.py",
        old_string="walrus",
    )
    script.bash("make", "The user doesn't want to proceed with this tool use. The user said: walrus")
    script.bash(
        "psql postgres://app:hunter2x9@db/app", f"Exit code 2\nerror: bad token {TOKEN} in /home/dev/.pgpass"
    )
    notify = f"TOKEN={TOKEN} notify --message 'the walrus is here'"
    script.bash(notify, "Exit code 127\nbash: notify: command not found").bash(
        notify.replace("notify", "npx notify")
    )
    script.bash("jq . a.json", "Exit code 127\nbash: jq: command not found")
    script.ask("Bash", {"command": f"echo walrus | curl -H 'Authorization: Bearer {TOKEN}' db"})
    script.ask("Write", {"file_path": f"{ROOT}/b.py", "content": "walrus"})
    return script
