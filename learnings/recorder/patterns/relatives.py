"""The same failure in other repositories: patterns that share a fingerprint or a name."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import QuerySet

from core.prepared import Prepared
from core.repos.models import Repository
from learnings.recorder.formats.exchange import SharedPattern
from learnings.recorder.models import ImportedOrigin, ImportedPattern, Pattern, PatternKey, Record, Recorder


@dataclass(frozen=True)
class Imported:
    origin: str
    shared: SharedPattern


def relatives_of(pattern: Pattern, visible: QuerySet[Repository]) -> QuerySet[Pattern]:
    return _sharing_a_key(pattern.pk).filter(repository__in=visible).exclude(pk=pattern.pk).distinct()


def fixed_relatives(pattern: Pattern, visible: QuerySet[Repository]) -> QuerySet[Record] | None:
    """The records of the pattern's relatives that have a fix. None saves a query if there are none."""
    fixed = {pk for (pk,) in _fixed_like.rows(pattern.pk)} - {pattern.pk}
    return Record.objects.filter(pattern__in=fixed, repository__in=visible) if fixed else None


def other_repositories(patterns: Collection[Pattern], visible: QuerySet[Repository]) -> dict[int, list[str]]:
    """By pattern, the names of the other repositories that have it."""
    ids = [pattern.pk for pattern in patterns]
    matching = PatternKey.objects.filter(
        digest__in=_digests(pattern__in=ids, former=False), repository__in=visible, former=False
    )
    names, holders = defaultdict(set), defaultdict(set)
    for digest, pattern_id, name in matching.values_list("digest", "pattern", "repository__name"):
        names[digest].add(name)
        holders[pattern_id].add(digest)
    return {
        pattern.pk: sorted(
            {name for key in holders[pattern.pk] for name in names[key]} - {pattern.repository.name}
        )
        for pattern in patterns
    }


def imported_relatives(pattern: Pattern, visible: QuerySet[Repository]) -> list[Imported]:
    ids = [pk for (pk,) in _imported_like.rows(pattern.pk)]
    return imported_patterns(ImportedPattern.objects.filter(pk__in=ids), visible) if ids else []


def imported_patterns(among: QuerySet[ImportedPattern], visible: QuerySet[Repository]) -> list[Imported]:
    """Each origin counts once: live if it is a visible repository, else by its newest snapshot."""
    live = Recorder.objects.filter(repository__in=visible).values("origin")
    snapshots = ImportedOrigin.objects.filter(repository__in=visible).exclude(origin__in=live)
    newest = dict(snapshots.order_by("exported_at", "pk").values_list("origin", "pk"))
    rows = among.filter(source__in=newest.values()).order_by("pk").values_list("source__name", "shared")
    return [Imported(name, SharedPattern.model_validate(shared)) for name, shared in rows]


@Prepared
def _imported_like(pattern: int) -> QuerySet[ImportedPattern, tuple[int]]:
    return ImportedPattern.objects.filter(keys__digest__in=_digests(pattern=pattern)).values_list("pk")


@Prepared
def _fixed_like(pattern: int) -> QuerySet[Pattern, tuple[int]]:
    return _sharing_a_key(pattern).filter(last_fixed__isnull=False).values_list("pk")


def _sharing_a_key(pattern: int) -> QuerySet[Pattern]:
    return Pattern.objects.filter(
        keys__digest__in=_digests(pattern=pattern, former=False), keys__former=False
    )


def _digests(**of_patterns: object) -> QuerySet[PatternKey, str]:
    return PatternKey.objects.filter(vague=False, **of_patterns).values_list("digest", flat=True)
