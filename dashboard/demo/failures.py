"""Half a year of failures: patterns in every state, cascades, epics and an import."""

import json
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from dashboard.demo.repositories import BILLING, MAIN, PLATFORM, SOURCE_FILES, STOREFRONT, Branches
from dashboard.demo.signs import REVIEWER
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.formats.exchange import Origin, SharedPattern, export_of
from learnings.recorder.formats.read import FOLDER
from learnings.recorder.formats.schema import Classification, Failure, Resolution, timestamp
from learnings.recorder.patterns import curation, sharing
from learnings.recorder.records import recording
from learnings.recorder.records.storage import NewFailure
from learnings.signs.patterns import link, sign_from_pattern
from learnings.signs.review import decisions

DAYS = 180
DAYS_PER_STORY, STORIES_PER_EPIC = 6, 6


@dataclass(frozen=True)
class Trouble:
    error: str
    """`{n}` stands for a number that differs each time."""
    counts: Mapping[str, int]
    days: tuple[int, int] = (DAYS, 0)
    """From and until how many days ago."""
    kind: str = "test"
    fix: str = ""
    futile: str = ""
    name: str = ""
    category: str = ""
    rule: str = ""


NO_UV = "Tests run outside the virtual environment"
NO_DATABASE = Trouble(
    "Error: connect ECONNREFUSED 127.0.0.1:54{n}\n    at TCPConnectWrap.afterConnect (node:net:1611:16)",
    {STOREFRONT: 46, PLATFORM: 7},
    fix="Started the database with `docker compose up -d db`",
    futile="Raised the connection timeout",
    name="Database not started before the tests",
    category="environment",
    rule="Run `docker compose up -d db` and wait for it to be healthy before any integration test.",
)
ROUNDING = Trouble(
    "____ test_invoice_total ____\n>       assert invoice.total == expected\n"
    "E       AssertionError: assert Decimal('{n}.01') == Decimal('{n}.00')\n\n1 failed, {n} passed in 3.{n}s",
    {BILLING: 15},
    days=(12, 0),
    futile="Rounded each line before summing",
)
FLAKY = Trouble("Error: read ECONNRESET while fetching fonts after {n} ms", {STOREFRONT: 22}, kind="build")
TROUBLES = (
    NO_DATABASE,
    ROUNDING,
    FLAKY,
    Trouble(
        "TimeoutError: locator.click: Timeout {n}000ms exceeded.\n  waiting for getByRole('button')",
        {STOREFRONT: 31},
        days=(70, 0),
        fix="Seeded the catalogue before the browser tests",
        futile="Added a fixed wait",
    ),
    Trouble(
        "src/cart/total.ts({n},7): error TS2307: Cannot find module '@/generated/api'",
        {STOREFRONT: 19},
        days=(DAYS, 40),
        kind="build",
        fix="Ran `npm run codegen`",
        name="API client not generated",
        category="integration",
        rule="Run `npm run codegen` after pulling or changing openapi.yaml.",
    ),
    Trouble('npm error Missing script: "test:unit"', {STOREFRONT: 9}, (120, 20), fix="Used `npm test`"),
    Trouble("Smoke tests failed", {STOREFRONT: 4}, (90, 10)),
    Trouble(
        'Traceback (most recent call last):\n  File "tests/conftest.py", line {n}, in <module>\n'
        "    import billing\nModuleNotFoundError: No module named 'billing'",
        {BILLING: 27},
        days=(DAYS, 55),
        fix="Ran the tests through `uv run`",
        name=NO_UV,
        category="environment",
        rule="Start every Python command with `uv run`.",
    ),
    Trouble(
        "E       AssertionError: expected 200, got 401",
        {BILLING: 18},
        fix="Signed the request with the `api_client` fixture",
        name="Missing authentication in API tests",
        category="logic",
        rule="Use the `api_client` fixture, never a bare test client.",
    ),
    Trouble(
        "django.db.utils.ProgrammingError: column invoice.due_on does not exist\nLINE {n}: SELECT",
        {BILLING: 6},
        days=(45, 30),
        fix="Made and applied the migration",
    ),
    Trouble(
        "bash: line 1: golangci-lint: command not found",
        {PLATFORM: 24},
        kind="build",
        fix="Ran `just lint`, which installs it",
        futile="Installed it with apt",
    ),
    Trouble(
        "panic: runtime error: index out of range [{n}] with length 0\n\ngoroutine {n} [running]:",
        {PLATFORM: 5},
        days=(25, 3),
        kind="implementation",
    ),
    Trouble(
        " ! [rejected]        story-{n} -> story-{n} (fetch first)\nerror: failed to push some refs",
        {STOREFRONT: 8, BILLING: 6, PLATFORM: 11},
        kind="implementation",
        fix="Rebased on the remote branch, then pushed",
    ),
)


def files(name: str) -> Branches:
    """The first epic was recorded in files, before the team had Signbook."""
    if name != BILLING:
        return {}
    began = timezone.now() - timedelta(days=DAYS + 5)
    context = {"error": "SyntaxError: invalid syntax", "file": SOURCE_FILES[name][1], "story_id": "1-2"}
    record = {
        "record_id": f"lr-{began:%Y-%m-%d}-001",
        "created_at": timestamp(began),
        "failure": {"type": "build", "context": context},
        "resolution": {"action": "Removed a merge-conflict marker", "success": True},
        "classification": {
            "category": "syntax",
            "pattern": "Conflict markers left in a file",
            "preventable": True,
        },
    }
    state = {
        "epic_id": "1",
        "phase": "done",
        "story_queue": ["1-1", "1-2", "1-3"],
        "learning_records": [record],
    }
    paths = {f"{FOLDER}/records/{record['record_id']}.json": record, "state/epic-1-state.json": state}
    return {MAIN: {path: json.dumps(value, indent=2) + "\n" for path, value in paths.items()}}


def activity(repositories: Mapping[str, Repository]) -> None:
    chance = random.Random(4)
    for name, repository in repositories.items():
        reports = [report for trouble in TROUBLES for report in _history(trouble, name, chance)]
        recording.record_history(repository, sorted(reports, key=lambda one: one.created_at), by=SIGNBOOK)
    flaky = repositories[STOREFRONT].patterns.get(keys__digest=_digest(FLAKY))
    curation.set_muted(flaky, True, by=SIGNBOOK)
    _cascade(repositories[PLATFORM], NO_DATABASE, chance, resolved=True)
    _cascade(repositories[STOREFRONT], NO_DATABASE, chance)
    _cascade(repositories[BILLING], ROUNDING, chance)
    _write_signs(repositories)
    for repository in repositories.values():
        sharing.import_patterns(repository, [export_of([_other_team()])], by=SIGNBOOK)


def _write_signs(repositories: Mapping[str, Repository]) -> None:
    """Links signs to patterns. The storefront's database gets none, so it is offered the platform's."""
    pattern = repositories[PLATFORM].patterns.get(name=NO_DATABASE.name)
    decisions.approve(sign_from_pattern(pattern, by=REVIEWER), by=REVIEWER)
    publish_now(repositories[PLATFORM], by=REVIEWER)
    billing = repositories[BILLING]
    link(billing.signs.get(title="Run the tests through uv"), billing.patterns.get(name=NO_UV), by=REVIEWER)


def _history(trouble: Trouble, name: str, chance: random.Random) -> Iterator[NewFailure]:
    for number in range(trouble.counts.get(name, 0)):
        report = _report(trouble, name, chance.uniform(*trouble.days) + 0.2, chance)
        if trouble.futile and chance.random() < 0.2:
            report.resolution = Resolution(action=trouble.futile, success=False)
        elif trouble.fix and (trouble.days[1] or chance.random() < 0.75):
            report.resolution = Resolution(action=trouble.fix, success=True)
        if trouble.name and number % 3 == 0:
            stated = {"category": trouble.category, "pattern": trouble.name, "prevention_rule": trouble.rule}
            report.classification = Classification.model_validate(stated | {"preventable": True})
        yield report


def _report(trouble: Trouble, name: str, days_ago: float, chance: random.Random) -> NewFailure:
    epic, story = divmod(max(int((DAYS - days_ago) // DAYS_PER_STORY), 0), STORIES_PER_EPIC)
    context = {
        "error": trouble.error.format(n=chance.randint(10, 99)),
        "file": chance.choice(SOURCE_FILES[name][1:]),
        "phase": "04-test" if trouble.kind == "test" else "03-implement",
        "story_id": f"{epic + 2}-{story + 1}",
    }
    failure = Failure.model_validate({"type": trouble.kind, "context": context})
    return NewFailure(failure, timezone.now() - timedelta(days=days_ago))


def _cascade(
    repository: Repository, trouble: Trouble, chance: random.Random, *, resolved: bool = False
) -> None:
    reports = [_report(trouble, repository.name, days_ago, chance) for days_ago in (0.1, 0.06, 0.02)]
    first, _, last = (recording.record_failure(repository, one, by=SIGNBOOK).record for one in reports)
    recording.record_resolution(first, Resolution(action=trouble.futile, success=False), by=SIGNBOOK)
    if resolved:
        recording.record_resolution(last, Resolution(action=trouble.fix, success=True), by=SIGNBOOK)


def _other_team() -> Origin:
    last_week = timezone.now() - timedelta(days=7)
    shared = SharedPattern(
        pattern="Money rounded twice",
        named=True,
        occurrences=12,
        last_seen=last_week,
        category="logic",
        preventable=True,
        prevention_rule="Round once, at the total, with ROUND_HALF_EVEN.",
        keys=[_digest(ROUNDING)],
        fixes=["Summed the exact amounts and rounded only the total"],
    )
    return Origin(id=UUID(int=1), name="payments-ledger", exported_at=last_week, patterns=[shared])


def _digest(trouble: Trouble) -> str:
    return fingerprint(trouble.error.format(n=10)).digest
