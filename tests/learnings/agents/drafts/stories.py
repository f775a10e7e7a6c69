"""Sessions that make a mistake, and the lessons that they teach."""

from learnings.agents.client.failures.excerpts import redacted
from learnings.agents.drafts.evidence import Mistake, Project, RuleLine, may_teach
from learnings.agents.drafts.weighing import find_lessons
from tests.learnings.agents.scripts import ROOT, Script

FILES = ["CLAUDE.md", "web/package.json", "web/src/cart.ts", "api/app.py", "ruff.toml", "pnpm-lock.yaml"]
NO_PYTHON = "bash: python: command not found"
NOT_BUILT = (
    f"package shop/api/e2e: build constraints exclude all Go files in {ROOT}/api/e2e\n"
    "FAIL\tshop/api/e2e [setup failed]"
)
TOO_LARGE = "File content (30000 tokens) exceeds maximum allowed tokens (25000)."
NO_UPSTREAM = (
    "fatal: The current branch cart has no upstream.\nTo push, use\n  git push --set-upstream origin cart"
)


def weigh(*scripts, files=FILES, rules=(), weak=False):
    reports = [script.reduced() for script in scripts]
    mistakes = [
        Mistake(failure, f"s{number}", failure.at)
        for number, report in enumerate(reports)
        for failure in map(redacted, report.failures)
        if may_teach(failure)
    ]
    lines = [RuleLine("CLAUDE.md", number, text) for number, text in enumerate(rules, 1)]
    successes = {f"s{number}": report.successes for number, report in enumerate(reports)}
    found = find_lessons(mistakes, Project(files, "master", lines, successes, len(scripts)))
    return [weighed for weighed in found if weak or weighed.lesson.confidence != "low"]


def titles(*scripts, **project):
    return [(one.lesson.confidence, one.lesson.title) for one in weigh(*scripts, **project)]


def session(failed, error, *later):
    script = Script().bash(failed, f"Exit code 1\n{error}")
    for command in later:
        script.bash(command)
    return script
