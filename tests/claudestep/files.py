"""What ClaudeStep and ClaudeChain write, with defaults that a test overrides."""

import json


def operation(cost=0.25, **fields):
    return {
        "type": "PRCreation",
        "model": "claude-sonnet-4",
        "cost_usd": cost,
        "created_at": "2026-03-02T09:00:00Z",
        "workflow_run_id": 500,
        "tokens_input": 1000,
        "tokens_output": 100,
    } | fields


def pull_request(number, task=1, state="open", operations=(), **fields):
    return {
        "task_index": task,
        "pr_number": number,
        "branch_name": f"claude-step-tidy-{task}",
        "reviewer": "reviewer-a",
        "pr_state": state,
        "created_at": f"2026-03-02T09:{number % 60:02}:00",
        "ai_operations": list(operations),
    } | fields


def metadata(*pull_requests, tasks=("First", "Second"), **fields):
    listed = [
        {"index": n, "description": text, "status": "pending"} for n, text in enumerate(tasks, 1) if text
    ]
    head = {"schema_version": "2.0", "project": "tidy", "last_updated": "2026-03-03T00:00:00Z"}
    return json.dumps(head | {"tasks": listed, "pull_requests": pull_requests} | fields, indent=2)


def artifact(number, *costs, run=500):
    steps = zip(("PRCreation", "PRSummary"), costs, (1000, 0), strict=False)
    tasks = [
        {"type": kind, "model": "claude-sonnet-4", "cost_usd": cost, "tokens_input": n}
        for kind, cost, n in steps
    ]
    head = {"pr_number": number, "workflow_run_id": run, "created_at": "2026-03-02T09:00:00.123456+00:00"}
    return head | {"total_cost_usd": sum(costs), "pr_state": "open"} | ({"ai_tasks": tasks} if tasks else {})


def cost_comment(total="0.30", *, steps=None, run=500, tables=""):
    rows = "".join(
        f"| {label} | ${cost} |\n" for label, cost in (steps or {"Task Completion": total}).items()
    )
    link = f" • [View workflow run](https://github.example.com/acme/app/actions/runs/{run})" if run else ""
    return (
        "## 💰 Cost Breakdown\n\nWhat this run cost:\n\n| Component | Cost (USD) |\n|---|--:|\n"
        f"{rows}| **Total** | **${total}** |\n\n{tables}\n---\n*Cost tracking by ClaudeChain{link}*\n"
    )
