"""Drafts one sign for each pattern whose failures teach something."""

import posixpath
from functools import cached_property
from typing import Any

from django.db.models import Sum

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.repos.models import Repository
from core.text.redaction import MARK
from learnings.agents.drafts.lessons import SECRET, Lesson, Taught, best_lesson
from learnings.agents.models import Failure, moment
from learnings.agents.protocol import Drafted, FailureReport, Kind
from learnings.privacy import output
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.formats.schema import timestamp
from learnings.recorder.models import Pattern
from learnings.recorder.records.storage import locked
from learnings.signs.confidence import HIGH, LEVELS
from learnings.signs.instructions.targets import ROOT_FILE, Layout, target_for_copy
from learnings.signs.models import Backlog, Sign, Status
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign
from learnings.signs.review.fields import set_fields
from learnings.signs.review.status import add_history

FAILURES_WEIGHED = 100
OWN_ACTIONS = ("drafted", "redrafted")


def draft_signs(
    repository: Repository, confidence_min: str, *, auto_approve: bool = False, by: Actor
) -> Drafted:
    """A pattern that has had a sign gets no other, whatever became of it. Running again changes nothing."""
    require_contributor(by)
    if auto_approve:
        require_reviewer(by)
    drafter = Drafter(repository, confidence_min, auto_approve, by)
    teaching = drafter.failures.values("record__pattern")
    for pattern in repository.patterns.filter(pk__in=teaching, muted=False).order_by("-occurrences", "pk"):
        with locked(repository):
            drafter.consider(pattern)
    return drafter.drafted


class Drafter:
    def __init__(self, repository: Repository, confidence_min: str, auto_approve: bool, by: Actor) -> None:
        self.repository, self.confidence_min = repository, confidence_min
        self.auto_approve, self.by = auto_approve, by
        self.failures = Failure.objects.filter(repository=repository, kind=Kind.REAL, teaches=True)
        self.drafted = Drafted()

    def consider(self, pattern: Pattern) -> None:
        Backlog.lock(self.repository)  # Before any sign, as a sync does.
        known = list(pattern.signs.select_for_update(of=["self"]))
        for sign in known:
            self.drafted.updated += self._improve(sign, pattern) | _count_evidence(sign)
        for sign in known or self._first_draft(pattern):
            if self.auto_approve and sign.confidence == HIGH and _is_untouched(sign):
                decisions.approve(sign, by=self.by)
                self.drafted.approved += 1

    def _first_draft(self, pattern: Pattern) -> list[Sign]:
        found = self._best(pattern)
        if found is None or self._is_in_backlog(pattern):
            return []
        lesson, session, failure = found
        sign = self.repository.signs.filter(title__iexact=lesson.title).first()
        if sign and not _is_untouched(sign):
            return []
        if sign is None:
            if lesson.rank < LEVELS.index(self.confidence_min):
                self.drafted.too_weak += 1
                return []
            source, origin = _source(failure, session), f"session-{session}"
            sign = add_sign(
                self.repository,
                by=self.by,
                source=source,
                origin=origin,
                is_draft=True,
                **self._wording(lesson),
            )
            self.drafted.created += 1
        sign.patterns.add(pattern)
        _count_evidence(sign)
        return [sign]

    def _improve(self, sign: Sign, pattern: Pattern) -> bool:
        """Rewords a draft that nobody has touched, once a later session shows the fix more surely."""
        found = self._best(pattern) if sign.confidence != HIGH and _is_untouched(sign) else None
        if found is None or found.lesson.rank <= LEVELS.index(sign.confidence):
            return False
        lesson, session, failure = found
        before = sign.values
        set_fields(sign, self._wording(lesson))
        sign.source, sign.origin = _source(failure, session), f"session-{session}"
        add_history(
            sign, "redrafted", by=self.by, note=f"Its confidence rose to {lesson.confidence}.", before=before
        )
        sign.save()
        return True

    def _best(self, pattern: Pattern) -> Taught | None:
        rows = self.failures.filter(record__pattern=pattern).select_related("session")
        latest = rows.order_by("-record__created_at", "-key")[:FAILURES_WEIGHED]
        return best_lesson((row.session.key, row.as_report()) for row in reversed(latest))

    def _wording(self, lesson: Lesson) -> dict[str, Any]:
        text = {"title": lesson.title, "problem": lesson.problem, "solution": lesson.solution}
        return text | {"confidence": lesson.confidence, "target": self._target(lesson.path)}

    def _target(self, path: str) -> str:
        """A folder's file loads only once a file there is read, so a shell lesson goes to the root."""
        while path := posixpath.dirname(path):
            if any(self._layout.file_in_any_case(path, name) for name in ("CLAUDE.md", "AGENTS.md")):
                break
        return target_for_copy(posixpath.join(path, ROOT_FILE), self._layout)

    def _is_in_backlog(self, pattern: Pattern) -> bool:
        return pattern.keys.filter(vague=False, digest__in=self._errors_with_signs).exists()

    @cached_property
    def _errors_with_signs(self) -> set[str]:
        signs = self.repository.signs.filter(is_draft=False, patterns=None, source__has_key="error")
        errors = {str(source["error"]) for source in signs.values_list("source", flat=True)}
        return {fingerprint(text).digest for error in errors for text in (error, output.log(error))}

    @cached_property
    def _layout(self) -> Layout:
        return Backlog.of(self.repository).layout


def _is_untouched(sign: Sign) -> bool:
    return (
        sign.is_draft
        and sign.status == Status.PENDING
        and not sign.decisions.exclude(action__in=OWN_ACTIONS).exists()
    )


def _count_evidence(sign: Sign) -> bool:
    seen = sign.patterns.aggregate(seen=Sum("occurrences", default=0))["seen"]
    if seen <= sign.evidence:
        return False
    sign.evidence = seen
    sign.save(update_fields=["evidence"])
    return True


def _source(failure: FailureReport, session: str) -> dict[str, str]:
    # The backlog never takes a redaction mark, and would lose the whole value with it.
    command, error = (text.replace(MARK, SECRET) for text in (failure.command, failure.error))
    source = {"tool": failure.tool, "command": command, "error": error, "session": session}
    return source | ({"timestamp": timestamp(moment(failure.at))} if failure.at else {})
