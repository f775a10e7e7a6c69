"""Backlogs and instruction files for the demo, one of them as damaged as real ones get."""

from collections.abc import Mapping
from typing import Any

from core.accounts.actors import Actor
from core.accounts.models import Role
from core.repos.models import Repository, SignStyle
from core.repos.publish.services import publish_now
from dashboard.demo.repositories import BILLING, MAIN, PLATFORM, STOREFRONT, Branches
from learnings.signs.backlog.edit import render_entry
from learnings.signs.backlog.entries import BACKLOG_PATH, slug
from learnings.signs.review import decisions

REVIEWER = Actor("reviewer-a", Role.REVIEWER)

INSTRUCTIONS = {
    STOREFRONT: {
        "CLAUDE.md": """# Storefront

- Use pnpm, never npm: the lockfile is `pnpm-lock.yaml`.
- Prices are integers in cents. Format them with the helpers in `src/lib/money.ts`.
- Cart totals are computed in `src/cart/total.ts` and nowhere else.

## Signs

### Start the mock payment server before browser tests
**Problem**: Checkout tests hang on the payment step when nothing listens on port 4010.
**Solution**: Run `pnpm mock:payments` first.
**Origin**: manual

## Commands

- `pnpm test` runs the unit tests.
- `pnpm e2e` runs the browser tests.
""",
        "src/shared/money.ts": "",
    },
    BILLING: {
        "CLAUDE.md": """# Billing API

- Money is `Decimal`, never `float`.
- Never edit a migration that is on main; add a new one.
- Invoice numbering lives in `billing/invoices.py`.
- Apply migrations with `alembic upgrade head`.
""",
    },
    PLATFORM: {
        "AGENTS.md": """# Platform tools

- Every task is a recipe. List them with `just -l`.
- The deploy tool starts in `cmd/release/main.go`.

## Learnings

- **Pin provider versions**: Give every Terraform provider an exact version.
""",
    },
}


def _entry(title: str, problem: str, solution: str, **others: Any) -> str:
    fields = {
        "id": slug(title),
        "status": "pending",
        "title": title,
        "problem": problem,
        "solution": solution,
    }
    return render_entry(fields | {"target": "CLAUDE.md", "confidence": "medium"} | others)


def _bash(command: str, error: str, instances: int) -> dict[str, str]:
    return {"tool": "Bash", "command": command, "error": error, "instances": str(instances)}


BACKLOGS = {
    STOREFRONT: [
        _entry(
            "Start the mock payment server before browser tests",
            "Checkout tests hang on the payment step when nothing listens on port 4010.",
            "Run `pnpm mock:payments` first.",
            status="applied",
        ),
        _entry(
            "Generate the GraphQL types before type-checking",
            "`tsc` fails on a fresh checkout, because `src/gql/types.ts` is generated and not committed.",
            "Generate the types first, and again after changing any `.graphql` file:\n\n"
            "```sh\npnpm codegen && pnpm typecheck\n```",
            confidence="high",
            source=_bash("pnpm typecheck", "error TS2307: Cannot find module '@/gql/types'", 7),
        ),
        _entry(
            "Run codegen when GraphQL types are missing",
            "Type-checking cannot find the generated GraphQL types on a fresh checkout.",
            "Run `pnpm codegen` before `pnpm typecheck`.",
            source=_bash("pnpm tsc --noEmit", "error TS2307: Cannot find module '@/gql/types'", 2),
        ),
        _entry(
            "Pass --run to Vitest",
            "Vitest starts in watch mode and never exits, so the command times out.",
            "Use `pnpm test --run`.",
            confidence="high",
            source=_bash("pnpm test", "Command timed out after 2m 0s", 4),
        ),
        _entry(
            "Select by role in browser tests",
            "Selectors built on class names break whenever the styles are rebuilt.",
            "Use `getByRole` or `getByLabel`. Add a `data-testid` only when neither fits.",
            target="/home/dev/work/storefront/e2e/CLAUDE.md",
        ),
        _entry(
            "Install packages with pnpm",
            "`npm install` wrote a second lockfile.",
            "Use pnpm, never npm.",
            confidence="low",
        ),
    ],
    BILLING: [
        _entry(
            "Run the tests through uv",
            "A bare `pytest` uses the system Python, which lacks the project's packages.",
            "Run `uv run pytest`.",
            confidence="high",
            source=_bash("pytest tests/", "ModuleNotFoundError: No module named 'billing'", 9),
        ),
        _entry(
            "Round each invoice line before summing",
            "Totals were a cent away from the sum of the printed lines.",
            "Round every line with `ROUND_HALF_EVEN`, then add the rounded amounts.",
            target="billing/CLAUDE.md",
            status="approved",
        ),
        # Agents that append by text edit often repeat the key; other tools then see only what follows.
        "learnings:\n",
        _entry(
            "Freeze the clock in due-date tests",
            "Tests of overdue invoices fail around midnight UTC.",
            "Wrap them in `time_machine.travel`, with an explicit time zone.",
            source=_bash("uv run pytest -k overdue", "AssertionError: assert 29 == 30", 3),
        ),
        _entry("Retry the flaky export test", "It failed once.", "Run it again.", confidence="low"),
    ],
    PLATFORM: [
        _entry(
            "Initialise Terraform before planning",
            "`terraform plan` fails in a new worktree, where no providers are installed.",
            "Run `just tf-init` once per worktree.",
            confidence="high",
            source=_bash("terraform plan", "Error: Required plugins are not installed", 5),
        ),
        _entry(
            "Tidy modules after adding an import",
            "The build stops with a missing go.sum entry.",
            "Run `go mod tidy`, and commit `go.sum` with the change.",
            source=_bash("go build ./...", "missing go.sum entry for module providing package", 2),
        ),
        _entry(
            "The deploy tool has moved",
            "`cmd/release` was renamed, and sessions keep looking for it.",
            "It starts in `cmd/deploy/main.go`.",
            **{
                "old-text": "- The deploy tool starts in `cmd/release/main.go`.",
                "new-text": "- The deploy tool starts in `cmd/deploy/main.go`.",
            },
        ),
    ],
}


def files(name: str) -> Branches:
    return {MAIN: INSTRUCTIONS[name] | {BACKLOG_PATH: "version: 1\nlearnings:\n" + "".join(BACKLOGS[name])}}


def activity(repositories: Mapping[str, Repository]) -> None:
    repositories[PLATFORM].store(sign_style=SignStyle.LINE)
    for name, title in (
        (STOREFRONT, "Pass --run to Vitest"),
        (BILLING, "Run the tests through uv"),
        (PLATFORM, "The deploy tool has moved"),
    ):
        decisions.approve(repositories[name].signs.get(title=title), by=REVIEWER)
    flaky = repositories[BILLING].signs.get(title="Retry the flaky export test")
    decisions.reject(flaky, by=REVIEWER, reason="Hides the cause instead of naming it")
    for repository in repositories.values():
        publish_now(repository, by=REVIEWER)
