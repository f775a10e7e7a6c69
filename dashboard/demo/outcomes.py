"""Signs that were applied a while ago, one for each outcome, with their failures in the demo's sessions."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from dashboard.demo.repositories import BILLING, PLATFORM, STOREFRONT
from dashboard.demo.signs import REVIEWER
from learnings.agents.client.failures.classes import describe
from learnings.agents.live.services import note_loaded
from learnings.agents.models import Failure, Session
from learnings.agents.outcomes.services import measure_all
from learnings.agents.protocol import SessionReport, Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import Sign
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign

WATCHED_BY_THE_HOOK = 16


@dataclass(frozen=True)
class Story:
    repository: str
    title: str
    problem: str
    solution: str
    command: str
    error: str
    sessions_since: int
    rate_before: float
    rate_since: float
    target: str = ROOT_FILE


SEEN_LESS_OFTEN = Story(
    STOREFRONT,
    "Run Prisma through pnpm",
    "Prisma is not installed globally.",
    "Use `pnpm exec prisma`.",
    "prisma generate",
    "bash: prisma: command not found",
    sessions_since=54,
    rate_before=0.4,
    rate_since=0.04,
)
MISSING_OPTION = Story(
    BILLING,
    "Pass a currency to the invoice exporter",
    "The exporter has no default currency.",
    "Add `--currency EUR`.",
    "uv run billing export",
    "Error: Missing option '--currency'.",
    sessions_since=24,
    rate_before=0.3,
    rate_since=0.08,
)
STORIES = [
    SEEN_LESS_OFTEN,
    Story(
        STOREFRONT,
        "Mind the package manager",
        "Adding a dependency at the workspace root is refused.",
        "Be careful about where dependencies go.",
        "pnpm add zod",
        "ERR_PNPM_ADDING_TO_ROOT Running this command will add the dependency to the workspace root",
        sessions_since=52,
        rate_before=0.3,
        rate_since=0.26,
    ),
    MISSING_OPTION,
    Story(
        BILLING,
        "Merge migration heads first",
        "Two branches each added a migration, so the history has two heads.",
        "Run `uv run alembic merge heads` before making a revision.",
        "uv run alembic revision --autogenerate",
        "ERROR: Multiple heads are present; please specify the head revision",
        sessions_since=WATCHED_BY_THE_HOOK,
        rate_before=0.2,
        rate_since=0.25,
        target="billing/migrations/CLAUDE.md",
    ),
    Story(
        PLATFORM,
        "Sign in before deploying",
        "The deploy token lasts an hour.",
        "Run `scripts/sso-login.sh` first.",
        "deploy status",
        "error: the SSO session has expired",
        sessions_since=28,
        rate_before=0.2,
        rate_since=0.04,
    ),
]


def activity(repositories: Mapping[str, Repository]) -> None:
    sessions = {name: list(one.sessions.order_by("started_at", "key")) for name, one in repositories.items()}
    signs = [_tell(story, repositories[story.repository], sessions[story.repository]) for story in STORIES]
    _fail(SEEN_LESS_OFTEN, repositories[BILLING], sessions[BILLING][-30::8])  # So that its sign is offered.
    for repository in repositories.values():
        publish_now(repository, by=REVIEWER)
    for story, sign in zip(STORIES, signs, strict=True):
        _backdate(sign, sessions[story.repository][-story.sessions_since])
    at_launch = list(repositories[BILLING].signs.filter(found_in=ROOT_FILE).values_list("ref", flat=True))
    for session in sessions[BILLING][-WATCHED_BY_THE_HOOK:]:
        note_loaded(
            repositories[BILLING],
            session.key,
            signs=at_launch,
            files=[ROOT_FILE],
            from_start=True,
            by=SIGNBOOK,
        )
    measure_all(Repository.objects.filter(name__in=repositories))


def _tell(story: Story, repository: Repository, sessions: list[Session]) -> Sign:
    chance = random.Random(story.title)
    before, since = sessions[: -story.sessions_since], sessions[-story.sessions_since :]
    affected = chance.sample(before, round(len(before) * story.rate_before))
    affected += chance.sample(since, round(len(since) * story.rate_since))
    failure = _fail(story, repository, affected)
    sign = add_sign(
        repository,
        by=REVIEWER,
        title=story.title,
        problem=story.problem,
        solution=story.solution,
        target=story.target,
        source={"tool": "Bash", "command": story.command, "error": story.error},
        evidence=len(affected),
    )
    sign.patterns.set(repository.patterns.filter(records=failure.record))
    decisions.approve(sign, by=REVIEWER, target=story.target)
    return sign


def _fail(story: Story, repository: Repository, sessions: Sequence[Session]) -> Failure:
    """Adds the story's failure to each of these sessions, and returns one of the failures."""
    reports = []
    for session in sessions:
        key = f"{session.key} {story.title}"
        failure = describe(key, "Bash", {"command": story.command}, f"Exit code 1\n{story.error}", "")
        failure.at, failure.branch = int(session.started_at.timestamp()) + 60, session.branch
        reports.append(SessionReport(session.key, failures=[failure]))
    store_upload(repository, Upload(reports), by=SIGNBOOK)
    return Failure.objects.get(repository=repository, key=key)


def _backdate(sign: Sign, first_session_since: Session) -> None:
    at = first_session_since.started_at - timedelta(seconds=1)
    Sign.objects.filter(pk=sign.pk).update(created_at=at, decided_at=at, applied_at=at)
    sign.decisions.update(at=at)
