"""The failures behind what a pattern or a sign's mistake cost."""

from collections.abc import Collection
from datetime import date

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Sum
from django.db.models.functions import Coalesce
from ninja import Field

from core.errors import Refused
from core.pages.filters import FilterSchema
from core.repos.models import RepositoryQuerySet
from core.text.decoding import storable
from learnings.agents.cost.mistakes import COSTED_KINDS
from learnings.agents.models import Failure
from learnings.recorder.models import Pattern
from learnings.recorder.patterns.search import within
from learnings.recorder.queries import find_pattern
from learnings.signs.costs import Losses
from learnings.signs.models import Sign

SUMS = {"number": Count("pk"), "cost": Sum("cost_usd"), "time": Sum("seconds", default=0)}
"""In the order of the fields of `Losses`."""


class FailureFilters(FilterSchema):
    repo: str = ""
    pattern: int | None = Field(None, ge=1, lt=2**63)
    sign: str = Field("", description="A sign's id. It needs `repo`.")
    since: date | None = None
    until: date | None = None

    def apply(self, visible: RepositoryQuerySet) -> tuple[QuerySet[Failure], Pattern | Sign | None]:
        """Returns the mistakes and red checks, the dearest first, and their sign or pattern."""
        repositories = visible.narrowed_to(self.repo)
        failures = _during(
            costed(Failure.objects.filter(repository__in=repositories)), self.since, self.until
        )
        subject: Pattern | Sign | None = None
        if self.pattern:
            subject = find_pattern(repositories, self.pattern)
            failures = failures.filter(record__pattern=subject)
        if self.sign:
            if not self.repo:
                raise Refused(f"Name the repository of the sign {self.sign}, as its id is unique only there.")
            subject = visible.named(self.repo).signs.all().named(storable(self.sign))
            path, _ = next(way for way in _ways_to_signs([subject.pk]) if way[1].exists())
            failures = failures.filter(**{path: subject})
        dearest = failures.order_by(F("cost_usd").desc(nulls_last=True), "-pk")
        return dearest.select_related("session", "repository", "record"), subject


def costed(failures: QuerySet[Failure]) -> QuerySet[Failure]:
    return failures.filter(kind__in=COSTED_KINDS)


def losses_of(failures: QuerySet[Failure]) -> Losses:
    return Losses(*failures.order_by().aggregate(**SUMS).values())


def losses_by_sign(signs: Collection[int], since: date | None) -> dict[int, Losses]:
    found: dict[int, Losses] = {}
    for path, chosen in _ways_to_signs(signs):
        failures = _during(costed(Failure.objects.filter(**{f"{path}__in": chosen})), since, None)
        found |= {sign: Losses(*sums) for sign, *sums in failures.values_list(path).annotate(**SUMS)}
    return found


def _ways_to_signs(signs: Collection[int]) -> list[tuple[str, QuerySet[Sign]]]:
    """Each lookup from a failure to a sign, with the signs that it is for.

    A draft rests on failures of its own. Any other sign stands for all the failures of its patterns.
    """
    chosen = Sign.objects.filter(pk__in=signs)
    has_its_own = Exists(Failure.drafts.through.objects.filter(sign=OuterRef("pk")))
    return [("drafts", chosen.filter(has_its_own)), ("record__pattern__signs", chosen.exclude(has_its_own))]


def _during(failures: QuerySet[Failure], since: date | None, until: date | None) -> QuerySet[Failure]:
    """A failure with no time is dated by its session, as its record is."""
    if not (since or until):
        return failures
    return failures.alias(when=Coalesce("at", "session__started_at")).filter(within(since, until, "when"))
