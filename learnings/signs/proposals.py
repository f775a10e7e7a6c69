"""Takes lessons that people and their agents propose: one pending sign for each, however many send it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from django.db import transaction
from django.db.models import Q

from core.accounts.actors import Actor, require_contributor
from core.accounts.audit import audit
from core.repos.models import Repository
from core.text.checksums import digest
from core.text.hidden import one_line
from core.text.redaction import redact
from learnings.signs.confidence import MEDIUM
from learnings.signs.instructions.targets import ROOT_FILE, target_for_copy
from learnings.signs.models import WORDING, Backlog, Proposal, Sign, SignQuerySet, Status
from learnings.signs.review.adding import add_sign
from learnings.signs.review.duplicates import count_senders, merge_chain
from learnings.signs.review.fields import cleaned
from learnings.signs.review.sameness import Advice, Wording
from learnings.signs.review.similarity import Index

Outcome = Literal["created", "joined", "decided"]
COMPARED = 20


@dataclass(frozen=True)
class SentLesson:
    """A proposal as it arrives. None of its text is trusted."""

    wording: Wording
    origin: str
    """One of `PROPOSED_ORIGINS`."""
    worded_by: str = ""
    sessions: Collection[str] = ()
    quote: str = ""
    ignored_rule: str = ""
    same_as: str = ""
    """The id of the sign that the sender takes for the same lesson."""
    target: str = ""
    confidence: str = MEDIUM
    source: Mapping[str, str] = field(default_factory=dict)


@transaction.atomic
def propose(repository: Repository, lesson: SentLesson, *, by: Actor) -> tuple[Outcome, Sign]:
    """Returns the sign that stands for the lesson. No sign is reworded, and a decided one gains nothing."""
    require_contributor(by)
    wording = Wording(*map(cleaned, WORDING, lesson.wording))
    backlog = Backlog.lock(repository)
    sign = _sign_for(repository, wording, lesson.same_as)
    if sign is None:
        sign = add_sign(
            repository,
            by=by,
            **wording._asdict(),
            target=lesson.target or target_for_copy(ROOT_FILE, backlog.layout),
            confidence=lesson.confidence,
            source=lesson.source,
            origin=lesson.origin,
            is_draft=True,
        )
        _keep(sign, wording, lesson, by)
        count_senders(sign)
        return "created", sign
    chain = [sign, *merge_chain(sign)]
    standing = chain[-1]
    if not standing.is_reviewable:
        return "decided", standing
    if not sign.proposals.filter(sender=by.name).exists():
        # The revision stays, so that a reviewer who has the sign open can still decide on it.
        standing.decisions.create(actor=by.name, action="also proposed")
        audit(by, "sign also proposed", standing.ref, repository=repository)
    _keep(sign, wording, lesson, by)
    for counted in chain:
        count_senders(counted)
    return "joined", standing


def standing_signs(repository: Repository) -> SignQuerySet:
    """Those that wait or were decided. A withdrawn draft, or an entry deleted unreviewed, is neither."""
    return repository.signs.exclude(
        Q(status=Status.WITHDRAWN) | Q(status=Status.PENDING, gone_at__isnull=False)
    )


def _sign_for(repository: Repository, wording: Wording, same_as: str) -> Sign | None:
    """Compares with what was sent as well, since a reviewer may have reworded its sign."""
    signs, advice = standing_signs(repository), Advice(wording)
    sent = Proposal.objects.filter(sign__in=signs).values_list("sign", *WORDING)
    known = {Wording(*text): pk for pk, *text in (*signs.values_list("pk", *WORDING), *sent)}
    if wording in known:
        return signs.get(pk=known[wording])
    named = signs.filter(ref=same_as).first()
    if named and advice.may_be(Advice(Wording(named.title, named.problem, named.solution))):
        return named
    index = Index({one: "\n".join(one) for one in (*known, wording)})
    for near, _ in index.nearest(wording, COMPARED):
        other = Advice(near)
        has_its_title = near.title.casefold() == wording.title.casefold()
        if advice.is_same_as(other) or (has_its_title and not advice.contradicts(other)):
            return signs.get(pk=known[near])
    return None


def _keep(sign: Sign, wording: Wording, lesson: SentLesson, by: Actor) -> None:
    kept, _ = sign.proposals.get_or_create(sender=by.name, origin=lesson.origin, **wording._asdict())
    kept.sessions = sorted({*kept.sessions, *map(digest, lesson.sessions)})
    kept.worded_by = one_line(redact(lesson.worded_by))
    kept.quote = redact(lesson.quote).strip() or kept.quote
    kept.ignored_rule = redact(lesson.ignored_rule).strip() or kept.ignored_rule
    kept.save()
