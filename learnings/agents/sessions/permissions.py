"""Turns a refused call into advice on permissions."""

import re
from enum import StrEnum

from learnings.agents.client.failures import excerpts
from learnings.agents.protocol import NAME_CHARS, FailureReport
from learnings.privacy import shell


class Refusal(StrEnum):
    APPROVAL = "approval"
    RISKY = "risky"
    SYNTAX = "syntax"
    FOLDER = "folder"
    POLICY = "policy"
    SANDBOX = "sandbox"


ADVICE = {
    Refusal.APPROVAL: "Nobody was there to approve it. If agents should do this, add the rule to "
    "`permissions.allow` in `.claude/settings.json`, or to `--allowedTools` in CI.",
    Refusal.RISKY: "It needed approval, and this rule would let an agent run or delete almost anything. "
    "Allow a named script instead.",
    Refusal.SYNTAX: "Claude Code could not check a compound command or its substitutions. "
    "Ask agents for one plain command at a time, or allow each part.",
    Refusal.FOLDER: "The path is outside the session's folders. If agents need it, add it to "
    "`permissions.additionalDirectories`.",
    Refusal.POLICY: "A hook or a deny rule refused it. If that is intended, write a sign that says what to "
    "do instead, so that agents stop trying.",
    Refusal.SANDBOX: "Codex's sandbox or approval policy refused it. If agents need it, allow the folder or "
    "network under `[sandbox_workspace_write]` in `.codex/config.toml`, or the command in `.codex/rules`.",
}
WORDINGS = {
    Refusal.SANDBOX: r"blocked by Codex",
    Refusal.SYNTAX: r"multiple operations|statically analyzed|can hide arguments|^(?:command )?contains ",
    Refusal.FOLDER: r"allowed working director",
    Refusal.APPROVAL: r"requires? (?:\w+ )?approval|requested permissions|permission request failed",
}
ALL_POWERFUL = re.compile(
    r"(?:python[\d.]*|node|bun|deno|ruby|perl|php|(?:ba|z)?sh|eval|exec|env|xargs|npx|sudo|rm|dd|curl|wget|ssh"
    r"|find|sed|awk|git|gh|gh api|docker|docker (?:run|exec).*|uv run|npm exec)$|(?:sudo|rm|git push)\b"
)


def explain(failure: FailureReport) -> tuple[Refusal, str]:
    """What refused the call, and the permission rule that it falls under."""
    refusal = next(
        (kind for kind, words in WORDINGS.items() if re.search(words, failure.error, re.I)), Refusal.POLICY
    )
    steps = shell.work(failure.command) if failure.tool in excerpts.SHELL_TOOLS else []
    if not steps:
        return refusal, failure.tool
    name = next((step for step in steps if not step.only_looks), steps[0]).name
    if refusal is Refusal.SANDBOX:  # Codex's rules have another form.
        return refusal, name[:NAME_CHARS]
    if refusal is Refusal.APPROVAL and ALL_POWERFUL.match(name):
        refusal = Refusal.RISKY
    return refusal, f"{failure.tool}({name}:*)"[:NAME_CHARS]
