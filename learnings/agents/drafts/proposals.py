"""The server's side of `signbook reflect` and of the MCP server's proposals."""

from django.db.models import Count, Max

from core.accounts.actors import Actor
from core.repos.models import Repository
from core.text.wording import shortened
from learnings.agents.drafts.services import rule_lines
from learnings.agents.models import Failure
from learnings.agents.protocol import (
    TEXT_CHARS,
    Kind,
    Known,
    KnownRule,
    KnownSign,
    Proposed,
    RecurringFailure,
    SignProposal,
)
from learnings.agents.unseen.queries import CodexView
from learnings.privacy import records
from learnings.signs import proposals
from learnings.signs.instructions.targets import ROOT_FILE, target_for_copy
from learnings.signs.models import Backlog
from learnings.signs.review.sameness import Wording

MOST_SIGNS, MOST_RULES, MOST_FAILURES, MOST_SESSIONS = 500, 1000, 30, 200


def take_proposal(repository: Repository, sent: SignProposal, *, by: Actor) -> Proposed:
    source = {key: text for key, text in (("command", sent.command), ("error", sent.error)) if text}
    codex = CodexView(repository)
    lesson = proposals.SentLesson(
        Wording(sent.title, sent.problem, sent.solution),
        origin=f"proposed-by-{sent.via}",
        worded_by=sent.worded_by,
        sessions=sent.sessions,
        quote=sent.quote,
        ignored_rule=sent.ignored_rule,
        same_as=sent.same_as,
        target=sent.target or codex.shared_target(target_for_copy(ROOT_FILE, codex.layout)),
        confidence=sent.confidence,
        source=records.redacted(source),
    )
    outcome, sign = proposals.propose(repository, lesson, by=by)
    return Proposed(
        outcome, sign.ref, sign.status, sign.title, sign.target, sign.said_by, sign.said_in, sign.reason
    )


def known_of(repository: Repository) -> Known:
    """What a model should be told before it words lessons for the repository."""
    signs = proposals.standing_signs(repository).filter(merged_into=None).order_by("-pk")[:MOST_SIGNS]
    rules = rule_lines(repository, Backlog.of(repository).layout)[:MOST_RULES]
    return Known(
        [KnownSign(s.ref, s.status, s.title, shortened(s.solution, TEXT_CHARS), s.reason) for s in signs],
        [KnownRule(rule.path, rule.line, shortened(rule.text, TEXT_CHARS)) for rule in rules],
        _recurring_failures(repository),
    )


def _recurring_failures(repository: Repository) -> list[RecurringFailure]:
    """The patterns that several sessions ran into and that have no sign, each with its latest failure."""
    failures = Failure.objects.filter(
        repository=repository, kind=Kind.REAL, record__pattern__muted=False, record__pattern__signs=None
    )
    patterns = (
        failures.values("record__pattern")
        .annotate(spread=Count("session", distinct=True), latest=Max("pk"))
        .filter(spread__gt=1)
        .order_by("-spread", "-latest")
    )
    found = []
    for pattern in patterns[:MOST_FAILURES]:
        alike = failures.filter(record__pattern=pattern["record__pattern"])
        latest = alike.get(pk=pattern["latest"])
        sessions = alike.values_list("session__key", flat=True).distinct().order_by("session__key")
        found.append(
            RecurringFailure(
                latest.command, latest.error, latest.fix_in_words, list(sessions[:MOST_SESSIONS])
            )
        )
    return found
