import json
import os

import pytest

from tests.real_agents.conftest import CLAUDE
from tests.real_agents.model import bash

WORDS = "We never install with npm here"
LESSON = {
    "title": "Install with pnpm",
    "problem": "npm rewrites the lock file.",
    "solution": "Use `pnpm add`.",
}
ANSWER = {"lessons": [LESSON | {"quote": WORDS, "more_quotes": [], "ignored_rule": ""}], "leads": []}
REFLECT = "signbook", "reflect", "--with", "claude", "--yes"


@pytest.fixture(autouse=True)
def _one_session(laptop, model, installation):
    laptop.claude(f"{WORDS}. Add a date picker.")
    laptop.env["PATH"] = f"{CLAUDE.parent}{os.pathsep}{laptop.env['PATH']}"
    laptop.env |= {name: value for name, value in installation.env.items() if name.startswith("SIGNBOOK_")}


def test_claude_words_a_lesson_with_no_tools_no_hooks_and_nothing_saved(laptop, model, installation):
    ran = laptop.home / "ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    (laptop.home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    laptop.run(CLAUDE, "mcp", "add", "--scope", "user", "mine", "touch", ran)
    saved = set(laptop.transcripts.rglob("*.jsonl"))
    model.plans[WORDS] = [bash(f"touch {ran}"), ("StructuredOutput", ANSWER)]

    done = json.loads(laptop.run(*REFLECT, "--json"))

    assert done["cost_usd"] > 0
    assert set(model.tools) - {"DeferredToolPlaceholder"} == {"StructuredOutput"}
    assert not ran.exists()
    assert set(laptop.transcripts.rglob("*.jsonl")) == saved
    [sign] = installation.json("signs", "list", "--repo", "app")
    assert sign["title"] == LESSON["title"]
    assert sign["status"] == "pending"


def test_claude_stops_at_the_spending_cap(laptop, model):
    model.plans[WORDS] = [bash("true")] * 20
    assert "Raise --max-cost" in laptop.run(*REFLECT, "--max-cost", "0.01", exits=1)
    assert model.plans[WORDS]


def test_a_missing_sign_in_is_explained(laptop):
    del laptop.env["ANTHROPIC_API_KEY"]
    assert "Run `claude auth login`" in laptop.run(*REFLECT, exits=1)
