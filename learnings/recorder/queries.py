"""What the pages, the API and the commands list. Each query starts from the repositories it is given."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, Max, OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpRequest

from core.errors import NotFound
from core.repos.models import Repository, RepositoryQuerySet
from core.repos.queries import visible_repositories
from learnings.recorder.models import Cascade, Epic, Pattern, Record
from learnings.recorder.patterns.search import protocol_errors, ranked

STANDS_ALONE = Q(vague=True, pattern__name="")
COUNTED_CATEGORY = Case(When(STANDS_ALONE & ~Q(category=""), then="category"), default="pattern__category")
"""A record's category as `Record.counted_classification` has it."""


def chosen(request: HttpRequest, name: str) -> RepositoryQuerySet:
    return visible_repositories(request).narrowed_to(name)


def find_pattern(visible: QuerySet[Repository], key: int) -> Pattern:
    """A merged pattern's key leads to the pattern that took it in."""
    patterns = Pattern.objects.filter(repository__in=visible).select_related("repository")
    if found := patterns.filter(pk=key).first():
        return found.merged_into or found
    raise NotFound(f"There is no pattern {key}.")


def find_cascade(visible: QuerySet[Repository], key: int) -> Cascade:
    """A merged cascade's key leads to the cascade that took it in."""
    if found := cascades_in(visible).filter(Q(pk=key) | Q(absorbed=key)).first():
        return found
    raise NotFound(f"There is no cascade {key}.")


def cascades_in(visible: QuerySet[Repository], *, protocol_error: bool | None = None) -> QuerySet[Cascade]:
    cascades = Cascade.objects.filter(
        protocol_errors(protocol_error, "pattern__"), repository__in=visible, merged_into=None
    )
    return cascades.select_related("repository", "pattern").order_by("-opened_at", "-pk")


def with_sizes(cascades: QuerySet[Cascade]) -> QuerySet[Cascade]:
    return cascades.annotate(failures=Count("records"), last_failure=Max("records__created_at"))


def records_in(
    visible: QuerySet[Repository],
    *,
    epic: str = "",
    pattern: int | None = None,
    protocol_error: bool | None = None,
) -> QuerySet[Record]:
    records = Record.objects.filter(repository__in=visible).select_related("repository", "pattern")
    records = records.filter(protocol_errors(protocol_error, "pattern__"))
    records = records.filter(epic=epic) if epic else records
    return (records.filter(pattern=pattern) if pattern else records).order_by("created_at", "pk")


def unclassified(visible: QuerySet[Repository], *, protocol_error: bool | None = None) -> QuerySet[Record]:
    """The newest record of each pattern that nobody has given a category, the commonest pattern first."""
    waiting = Record.objects.filter(Q(category="") | Q(vague=False), pattern=OuterRef("pk"))
    waiting = waiting.order_by("-created_at", "-pk")
    patterns = ranked().filter(
        protocol_errors(protocol_error), repository__in=visible, category="", muted=False
    )
    newest = patterns.annotate(newest=Subquery(waiting.values("pk")[:1])).values("newest")
    records = Record.objects.filter(pk__in=newest).select_related("repository", "pattern")
    return records.order_by("-pattern__occurrences", "-created_at", "pk")


@dataclass
class EpicRow:
    repository: str
    epic_id: str
    total_failures: int = 0
    resolved: int = 0
    last_failure: datetime | None = None
    done_at: datetime | None = None


def epics_in(visible: QuerySet[Repository]) -> list[EpicRow]:
    """Those that a record or a state file mentions, the latest failure first."""
    totals = (
        Record.objects.filter(repository__in=visible, epic__gt="")  # Unlike `exclude`, this uses the index.
        .values_list("repository__name", "epic")
        .annotate(Count("pk"), Count("fixed_at"), last=Max("created_at"))
    )
    rows = {row[:2]: EpicRow(*row) for row in totals.order_by("-last")}
    states = Epic.objects.filter(repository__in=visible).values_list("repository__name", "epic_id", "done_at")
    for repository, epic_id, done_at in states.order_by("pk"):
        rows.setdefault((repository, epic_id), EpicRow(repository, epic_id)).done_at = done_at
    return list(rows.values())
