"""Plays runs, resumptions and forks as a version of Claude Code would, and writes all that it would save."""

import copy
from collections import Counter
from decimal import Decimal
from itertools import count

from tests.learnings.agents.scripts import START, Script

MODEL = "claude-of-next-month"
OLD, RUNNING_ON, STATING_ITS_OWN = "2.1.240", "2.1.280", "2.1.358"


def dollars(used):
    return Decimal(used["input"] * 7 + used["output"] * 31) / 10**6


def by_model(used, model):
    figures = {"inputTokens": used["input"], "outputTokens": used["output"], "costUSD": float(dollars(used))}
    return {f"{model}[1m]": figures}


class History:
    def __init__(self, version=STATING_ITS_OWN, model=MODEL):
        self.version, self.model, self.now, self.numbers = version, model, START, count(1)
        self.saved, self.totals, self.streams, self.cost = {}, {}, [], Decimal(0)

    def run(self, session, replies=1, *, fork_of=None, unseen=0, killed=False, branch="main"):
        """`unseen` is the input of a side call, which is billed and is in no transcript."""
        saved = self.saved.setdefault(session, Script(session))
        if fork_of:
            copied = (line for line in self.saved[fork_of].lines if line["type"] != "cost-state")
            saved.lines = [line | {"sessionId": session} for line in copied]
        began, before = self.totals.get(fork_of or session, (next(self.numbers), Counter()))
        stream, main_thread = Script(session, stream=True), Counter()
        stream.lines[0]["claude_code_version"], stream.count = self.version, 1000 * next(self.numbers)
        saved.now, saved.branch = self.now, branch
        for number in (next(self.numbers) for _ in range(replies)):
            used = {"input": 1000 + number**2, "output": 100 + number}
            saved.reply(f"msg_{number}", model=self.model, **used)
            stream.reply(f"msg_{number}", model=self.model, input=used["input"], output=1, stop=None)
            stream.lines[-1]["timestamp"] = saved.lines[-1]["timestamp"]
            main_thread.update(used)
        own = main_thread + Counter(input=unseen)
        self.now, self.cost = saved.now, self.cost + dollars(own)
        self.streams.append(stream)
        if not killed:
            total = own if self.version == OLD else before + own
            self.totals[session] = began, total
            self._write_totals(saved, stream, began, total, own, main_thread)
        return self

    def _write_totals(self, saved, stream, began, total, own, main_thread):
        usage = {"input_tokens": main_thread["input"], "output_tokens": main_thread["output"]}
        models, cost = by_model(total, self.model), float(dollars(total))
        stream.result(cost, modelUsage=models, usage=usage)
        if self.version == STATING_ITS_OWN:
            stream.lines[-1]["model_usage_since_last_result"] = by_model(own, self.model)
        if self.version != OLD:
            state = {"totalCostUSD": cost, "modelUsage": models, "startTime": began}
            saved.lines.append({"type": "cost-state", "sessionId": saved.session, **state})

    @property
    def transcripts(self):
        return list(self.saved.values())

    @property
    def result_files(self):
        files = [copy.copy(stream) for stream in self.streams]
        for file in files:
            file.lines = file.lines[-1:]
        return files
