"""What to do about a sign. Each proposal needs evidence: a failure that has gone quiet retires nothing."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from django.db.models import Exists, OuterRef, QuerySet

from core.repos.models import Repository
from core.text.wording import count
from learnings.agents.client.failures.excerpts import SHELL_TOOLS
from learnings.agents.models import Failure, Outcome
from learnings.agents.outcomes.verdicts import FEWEST_AFFECTED, SAMPLE, OutcomeState
from learnings.recorder.models import Pattern, PatternKey
from learnings.signs.guards.models import Guard, Suggestion
from learnings.signs.models import ACTIVE, InstructionFile, Sign

OFFERS_PER_SIGN = 3
GOES_ON_WITHOUT_BASELINE = 0.1


@dataclass(frozen=True)
class NextStep:
    action: Literal["reword", "retire", "move", "offer", "guard"]
    reason: str
    repository: str | None = None
    pattern_id: int | None = None
    """For an offer: the other repository, and its pattern."""


def for_outcome(sign: Sign, outcome: Outcome | None) -> NextStep | None:
    if outcome is None:
        return None
    if outcome.state == OutcomeState.NEVER_LOADED and sign.found_in:
        reason = f"No watched session loaded it from {sign.found_in}. The root file is always loaded."
        return NextStep("move", reason) if "/" in sign.found_in else None
    lacks_baseline = outcome.state == OutcomeState.NO_BASELINE and outcome.since >= SAMPLE
    is_common = lacks_baseline and outcome.since_affected >= outcome.since * GOES_ON_WITHOUT_BASELINE
    if is_common or (outcome.state == OutcomeState.NO_CHANGE and outcome.since_affected >= FEWEST_AFFECTED):
        return NextStep(
            "reword", f"Its failure goes on, in {outcome.since_affected} of {outcome.since} sessions."
        )
    return None


def guards(signs: QuerySet[Sign]) -> dict[int, NextStep]:
    """For each sign with no guard whose failure, a shell command's, goes on. It waits for no verdict."""
    in_shell = Failure.objects.filter(record__pattern__signs=OuterRef("sign"), tool__in=SHELL_TOOLS)
    going_on = Outcome.objects.filter(
        Exists(in_shell), sign__in=signs.exclude(found_in=""), since_affected__gte=FEWEST_AFFECTED
    ).exclude(state__in=[OutcomeState.LESS_OFTEN, OutcomeState.NEVER_LOADED])
    guarded = [guard.pk for guard in Guard.objects.filter(sign__in=signs).in_force()]
    suggested = {one.pk: f"`{one}`" for one in Suggestion.objects.filter(sign__in=signs)}
    return {
        pk: NextStep(
            "guard",
            f"Its failure has come back in {count(affected, 'session')}. "
            f"A guard would catch {suggested.get(pk, 'the command')} before it runs.",
        )
        for pk, affected in going_on.exclude(pk__in=guarded).values_list("pk", "since_affected")
    }


def for_paths(file: InstructionFile, lines: range) -> NextStep | None:
    named = {path for path, line in file.mentioned_paths if line in lines}
    gone = {path for path, line in file.dead_paths if line in lines}
    if named and named == gone:
        return NextStep("retire", f"What it names is not in the repository: {', '.join(sorted(gone))}.")
    return None


def offers(signs: QuerySet[Sign], visible: QuerySet[Repository]) -> dict[int, list[NextStep]]:
    """For each sign, the other repositories that have its failure and no sign for it, the worst hit first."""
    own = PatternKey.objects.filter(pattern__signs__in=signs, vague=False, former=False)
    covered = Sign.patterns.through.objects.filter(sign__in=Sign.objects.filter(ACTIVE)).values("pattern")
    elsewhere = (
        PatternKey.objects.filter(digest__in=own.values("digest"), repository__in=visible, former=False)
        .filter(pattern__muted=False, pattern__occurrences__gt=0)
        .exclude(pattern__in=covered)
    )
    uncovered = defaultdict(set)
    for key in elsewhere.select_related("pattern__repository"):
        uncovered[key.digest].add(key.pattern)
    wanted: dict[int, set[Pattern]] = defaultdict(set)
    for sign, digest in own.values_list("pattern__signs", "digest"):
        wanted[sign] |= uncovered[digest]
    titled = _titles({pattern.repository_id for patterns in wanted.values() for pattern in patterns})
    return {
        pk: _offers([one for one in wanted[pk] if (one.repository_id, title.casefold()) not in titled])
        for pk, title in signs.values_list("pk", "title")
    }


def _titles(repositories: Collection[int]) -> set[tuple[int, str]]:
    """A repository that has the sign already, or has turned it down, is not offered it again."""
    signs = Sign.objects.filter(repository__in=repositories, gone_at=None)
    return {(repository, title.casefold()) for repository, title in signs.values_list("repository", "title")}


def _offers(patterns: list[Pattern]) -> list[NextStep]:
    worst = sorted(patterns, key=lambda pattern: (-pattern.occurrences, pattern.pk))[:OFFERS_PER_SIGN]
    return [
        NextStep(
            "offer",
            f"{pattern.repository} has no sign for this failure, seen {count(pattern.occurrences, 'time')}.",
            pattern.repository.name,
            pattern.pk,
        )
        for pattern in worst
    ]
