"""Half a year of ClaudeStep and ClaudeChain work, as the files that it would leave in each repository."""

import json
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from claudestep.formats.names import METADATA_BRANCH
from dashboard.demo.repositories import BILLING, MAIN, PLATFORM, STOREFRONT, Branches

SONNET, OPUS, HAIKU = "claude-sonnet-4-5", "claude-opus-4-5", "claude-haiku-4-5"
INPUT_PRICE = {SONNET: 3, OPUS: 5, HAIKU: 1}
"""Dollars per million tokens. Output costs five times that, a cache write 1.25 times and a read a tenth."""
REVIEWERS = ["reviewer-a", "reviewer-b", "reviewer-c", "reviewer-d"]
DROPPED_TASK = "Keep the v1 routes as aliases"
TYPICAL_OUTPUT = {"PRCreation": 14_000, "PRRefinement": 5_000, "CodeReview": 2_500, "PRSummary": 700}

PAGES = (
    "cart, checkout, search, product, account, wishlist, order history, returns, gift card, address book, "
    "payment, reviews, category, store finder, newsletter, help, sign-in, basket drawer, size guide, delivery"
)
LEDGERS = (
    "invoices, credit notes, refunds, payouts, tax rates, coupons, subscriptions, usage records, disputes, "
    "receipts, dunning, plans, exchange rates, statements, mandates, write-offs"
)
SERVICES = (
    "gateway, scheduler, mailer, search indexer, image proxy, queue, audit log, feature flags, metrics, "
    "backups, DNS, bastion, secrets store, CDN"
)


@dataclass(frozen=True)
class DemoProject:
    name: str
    steps: tuple[str, ...]
    subjects: str
    started_days_ago: int
    share_done: float
    model: str = SONNET
    abandon_rate: float = 0.12
    quiet_days: int = 0
    """How long ago its last pull request was opened."""
    left_open: tuple[int, ...] = ()
    """Tasks with a pull request that waits for the first reviewer. One beyond the list makes an orphan."""

    @property
    def tasks(self) -> list[str]:
        return [step.format(subject) for subject in self.subjects.split(", ") for step in self.steps]


PLANS = {
    STOREFRONT: [
        DemoProject(
            "typescript-strict",
            ("Turn on strict types in the {} page", "Remove `any` from the {} tests"),
            PAGES,
            180,
            0.85,
        ),
        DemoProject(
            "playwright-migration",
            ("Move the {} tests to Playwright",),
            PAGES,
            95,
            0.6,
            OPUS,
            0.25,
            quiet_days=12,
        ),
        DemoProject("accessible-forms", ("Label every field on the {} page",), PAGES, 0, 0),
    ],
    BILLING: [
        DemoProject(
            "decimal-money",
            ("Store {} as decimals", "Add rounding tests for {}"),
            LEDGERS,
            175,
            1,
            OPUS,
            quiet_days=50,
        ),
        DemoProject(
            "api-v2",
            ("Serve {} from the v2 API", "Document the v2 routes for {}"),
            LEDGERS,
            70,
            0.65,
            left_open=(23, 24, 40),
        ),
    ],
    PLATFORM: [
        DemoProject(
            "terraform-modules",
            ("Extract the {} into a module", "Pin the providers of the {}"),
            SERVICES,
            150,
            0.8,
            abandon_rate=0.2,
        ),
        DemoProject("structured-logging", ("Log JSON from the {}",), SERVICES, 35, 0.7, HAIKU, 0.3),
    ],
}


def files(name: str) -> Branches:
    main, metadata = {}, {}
    for place, plan in enumerate(PLANS[name], start=1):
        history = History(plan, random.Random(plan.name), first_number=place * 200)
        folder = f"{'claude-step' if plan.share_done else 'claude-chain'}/{plan.name}"
        main[f"{folder}/spec.md"] = history.spec()
        main[f"{folder}/configuration.yml"] = history.configuration()
        if history.pulls:
            metadata[f"projects/{plan.name}.json"] = history.metadata()
    return {MAIN: main, METADATA_BRANCH: metadata}


@dataclass
class History:
    plan: DemoProject
    chance: random.Random
    first_number: int
    pulls: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        plan = self.plan
        self.reviewers = self.chance.sample(REVIEWERS, 2)
        self.done = round(len(plan.tasks) * plan.share_done)
        attempts = [(task, state) for task in range(1, self.done + 1) for state in self._outcomes()]
        if 0 < self.done < len(plan.tasks):
            attempts.append((self.done + 1, "open"))
        start = timezone.now().replace(microsecond=0) - timedelta(days=plan.started_days_ago)
        gap = timedelta(days=plan.started_days_ago - plan.quiet_days) / max(len(attempts), 1)
        for place, (task, state) in enumerate(attempts):
            opened = start + gap * (place + self.chance.uniform(0.1, 0.5))
            self.pulls.append(self._pull(task, state, opened, gap * self.chance.uniform(0.03, 0.5)))
        for days_ago, task in enumerate(plan.left_open, start=1):
            pull = self._pull(task, "open", timezone.now() - timedelta(days=days_ago * 3), timedelta(hours=2))
            self.pulls.append(pull | {"reviewer": self.reviewers[0]})

    def spec(self) -> str:
        boxes = (f"- [{'x' if n < self.done else ' '}] {task}\n" for n, task in enumerate(self.plan.tasks))
        return f"# {self.plan.name}\n\nKeep each pull request small, and the tests green.\n\n{''.join(boxes)}"

    def configuration(self) -> str:
        if not self.pulls:
            return f"assignee: {self.reviewers[0]}\nstalePRDays: 5\n"
        return "reviewers:\n" + "".join(
            f"  - username: {login}\n    maxOpenPRs: 2\n" for login in self.reviewers
        )

    def metadata(self) -> str:
        statuses = ["completed"] * self.done + ["in_progress"] + ["pending"] * len(self.plan.tasks)
        tasks = [
            {"index": n + 1, "description": task, "status": statuses[n]}
            for n, task in enumerate(self.plan.tasks)
        ]
        head = {
            "schema_version": "2.0",
            "project": self.plan.name,
            "last_updated": self.pulls[-1]["created_at"],
        }
        return json.dumps(
            head | {"tasks": tasks, "pull_requests": self.pulls}, indent=2, default=datetime.isoformat
        )

    def _outcomes(self) -> list[str]:
        failures = sum(self.chance.random() < self.plan.abandon_rate / tries for tries in (1, 3))
        return ["closed"] * failures + ["merged"]

    def _pull(self, task: int, state: str, opened: datetime, review: timedelta) -> dict[str, Any]:
        number = self.first_number + len(self.pulls)
        steps = [("PRCreation", self.plan.model, 0), ("PRSummary", HAIKU, 0)]
        steps += [(kind, SONNET, 1) for kind in ("CodeReview", "PRRefinement") if self.chance.random() < 0.25]
        operations = [
            self._operation(kind, model, 7_000_000 + number * 10 + run, opened + review * run / 2)
            for kind, model, run in steps
        ]
        return {
            "task_index": task,
            "pr_number": number,
            "title": f"ClaudeStep: {dict(enumerate(self.plan.tasks, 1)).get(task, DROPPED_TASK)}",
            "branch_name": f"claude-step-{self.plan.name}-{task}",
            "reviewer": self.chance.choice(self.reviewers),
            "pr_state": state,
            "created_at": opened,
            **({} if state == "open" else {f"{state}_at": opened + review}),
            "ai_operations": operations if self.chance.random() > 0.04 else [],
        }

    def _operation(self, kind: str, model: str, run: int, moment: datetime) -> dict[str, Any]:
        output = round(TYPICAL_OUTPUT[kind] * self.chance.lognormvariate(0, 0.6))
        fresh, written, read = (round(output * times * self.chance.uniform(0.6, 1.4)) for times in (2, 6, 90))
        return {
            "type": kind,
            "model": model,
            "cost_usd": round(
                INPUT_PRICE[model] * (fresh + output * 5 + written * 1.25 + read / 10) / 1e6, 6
            ),
            "created_at": moment,
            "workflow_run_id": run,
            "tokens_input": fresh,
            "tokens_output": output,
            "tokens_cache_read": read,
            "tokens_cache_write": written,
            "duration_seconds": round(output / 45, 1),
        }
