"""The rules for drafts from any source: no twins, fresh evidence, and a reviewer's word is final."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import F, QuerySet, Sum

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.repos.models import Repository
from learnings.privacy import output
from learnings.recorder.records.storage import locked
from learnings.signs.confidence import HIGH, LEVELS
from learnings.signs.models import Backlog, Decision, Sign, Status
from learnings.signs.patterns import fingerprint_of_source
from learnings.signs.review import decisions
from learnings.signs.review.adding import Batch, add_sign
from learnings.signs.review.fields import set_fields
from learnings.signs.review.status import add_history

OWN_ACTIONS = ("drafted", "redrafted", "withdrawn")
LONGEST_KEY = 300


@dataclass(frozen=True)
class Draft:
    key: str
    """Names the lesson, however it is worded. Its source's name is put before it."""
    values: Mapping[str, str]
    """The sign's title, problem, solution, target and confidence, and its old and new text."""
    sessions: int
    failures: int
    grounds: Mapping[str, Any]
    """The evidence that the queue shows."""
    source: Mapping[str, str]
    origin: str
    patterns: Sequence[int] = field(default_factory=list)
    """The one with most of its failures first."""


def submit_drafts(
    repository: Repository,
    source: str,
    drafts: Collection[Draft],
    *,
    confidence_min: str,
    auto_approve: bool = False,
    by: Actor,
) -> Counter[str]:
    """Takes all that `source` would draft today. Its other drafts are withdrawn, if nobody has touched them.

    `auto_approve` never approves a correction, which changes what people wrote.
    Returns how many were `created`, `updated`, `approved`, `too_weak` and `withdrawn`.
    """
    require_contributor(by)
    if auto_approve:
        require_reviewer(by)
    with locked(repository):
        Backlog.lock(repository)
        round_ = _Round(repository, source, confidence_min, by)
        borne_out = [sign for draft in drafts if (sign := round_.take(draft))]
        round_.withdraw_all_but(borne_out)
        for sign in borne_out if auto_approve else ():
            if sign.confidence == HIGH and not sign.is_correction and round_.is_untouched(sign):
                decisions.approve(sign, by=by)
                round_.counts["approved"] += 1
    return round_.counts


class _Round:
    """Reads what it needs of the signs once, since a round can have hundreds of drafts."""

    def __init__(self, repository: Repository, source: str, confidence_min: str, by: Actor) -> None:
        self.repository, self.prefix, self.by = repository, f"{source}: ", by
        self.lowest = LEVELS.index(confidence_min)
        self.counts: Counter[str] = Counter()
        own = repository.signs.filter(lesson__startswith=self.prefix)
        self.own = {sign.lesson: sign for sign in own}
        self.others = repository.signs.filter(lesson="")
        decided = Decision.objects.filter(sign__in=own).exclude(action__in=OWN_ACTIONS)
        self.touched = set(decided.values_list("sign", flat=True))
        from_duplicates = Sum(F("duplicates__evidence") - F("duplicates__said_in"), default=0)
        self.merged_evidence = dict(own.values_list("pk").annotate(from_duplicates=from_duplicates))
        self.patterns, self.borrowed = _linked(own, "patterns"), _linked(own, "borrowed_patterns")

    def is_untouched(self, sign: Sign) -> bool:
        is_open = sign.is_draft and sign.status in (Status.PENDING, Status.WITHDRAWN)
        return is_open and sign.pk not in self.touched

    def take(self, draft: Draft) -> Sign | None:
        """The sign that now stands for the draft, if any does."""
        key = (self.prefix + draft.key)[:LONGEST_KEY]
        level = LEVELS.index(draft.values["confidence"])
        sign = self.own.get(key)
        if sign is None:
            if self._has_twin(draft):
                return None
            if level < self.lowest:
                self.counts["too_weak"] += 1
                return None
            return self._create(key, draft)
        is_reworded = False
        if self.is_untouched(sign):
            # One that was let in as low stays, whatever a later import asks for.
            was_let_in = sign.status == Status.PENDING and level >= LEVELS.index(sign.confidence)
            if level < self.lowest and not was_let_in:
                return None
            is_reworded = self._reword(sign, draft)
        self.counts["updated"] += self._give_evidence(sign, draft) | is_reworded
        return sign

    def withdraw_all_but(self, borne_out: Collection[Sign]) -> None:
        for sign in self.own.values():
            if sign not in borne_out and sign.status == Status.PENDING and self.is_untouched(sign):
                sign.status = Status.WITHDRAWN
                sign.patterns.clear()
                add_history(
                    sign, "withdrawn", by=self.by, note="The evidence no longer bears it out as it is worded."
                )
                sign.save()
                self.counts["withdrawn"] += 1

    def _create(self, key: str, draft: Draft) -> Sign:
        values: dict[str, Any] = dict(draft.values)
        sign = add_sign(
            self.repository,
            by=self.by,
            source=draft.source,
            origin=draft.origin,
            is_draft=True,
            batch=self._batch,
            **values,
        )
        sign.lesson = key
        self._give_evidence(sign, draft)
        self.counts["created"] += 1
        return sign

    def _reword(self, sign: Sign, draft: Draft) -> bool:
        before = sign.values
        if not set_fields(sign, draft.values) and sign.status == Status.PENDING:
            return False
        sign.status, sign.source, sign.origin = Status.PENDING, dict(draft.source), draft.origin
        add_history(sign, "redrafted", by=self.by, before=before)
        sign.save()
        return True

    def _give_evidence(self, sign: Sign, draft: Draft) -> bool:
        """Says whether it changed. Patterns are left as they are once a reviewer has had the sign."""
        evidence = draft.sessions + self.merged_evidence.get(sign.pk, 0) + sign.said_in
        grounds = {**draft.grounds, "sessions": draft.sessions, "failures": draft.failures}
        patterns = {*draft.patterns, *self.borrowed[sign.pk]}
        if self.is_untouched(sign) and patterns != self.patterns[sign.pk]:
            sign.patterns.add(*patterns)
            sign.patterns.remove(*self.patterns[sign.pk] - patterns)
        if (evidence, grounds) == (sign.evidence, sign.grounds):
            return False
        sign.evidence, sign.grounds = evidence, grounds
        sign.save(update_fields=["lesson", "evidence", "grounds"])
        return True

    def _has_twin(self, draft: Draft) -> bool:
        """A sign that somebody else made for the same title, pattern or error, whatever became of it."""
        if draft.values["title"].lower() in self._titles_with_signs:
            return True
        # A pattern can teach several lessons, so its sign is a twin only of the one that most of it shows.
        occurrences = self._patterns_with_signs.get(draft.patterns[0]) if draft.patterns else None
        if occurrences is not None and occurrences <= 2 * draft.failures:
            return True
        ours = fingerprint_of_source(draft.source)
        return not ours.vague and ours.digest in self._errors_with_signs

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self.repository)

    @cached_property
    def _titles_with_signs(self) -> set[str]:
        return {title.lower() for title in self.others.values_list("title", flat=True)}

    @cached_property
    def _patterns_with_signs(self) -> dict[int, int]:
        """How often each has occurred."""
        return dict(self.others.values_list("patterns", "patterns__occurrences"))

    @cached_property
    def _errors_with_signs(self) -> set[str]:
        sources = self.others.filter(source__has_key="error").values_list("source", flat=True)
        # As it was quoted, and as redaction would have left it.
        return {
            fingerprint_of_source(source | {"error": error}).digest
            for source in sources
            for error in (source["error"], output.log(str(source["error"])))
        }


def _linked(signs: QuerySet[Sign], relation: str) -> defaultdict[int, set[int]]:
    """The keys of the rows that each sign has in a many-to-many relation."""
    linked = defaultdict(set)
    for sign, other in signs.values_list("pk", relation):
        if other is not None:
            linked[sign].add(other)
    return linked
