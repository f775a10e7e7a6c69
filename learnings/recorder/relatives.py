"""The same failure in other repositories: patterns that share a fingerprint or a name."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import QuerySet

from core.repos.models import Repository
from learnings.recorder.formats.exchange import SharedPattern
from learnings.recorder.models import ImportedOrigin, ImportedPattern, Pattern, PatternKey, Recorder


@dataclass(frozen=True)
class Imported:
    origin: str
    shared: SharedPattern


def relatives_of(pattern: Pattern, visible: QuerySet[Repository]) -> QuerySet[Pattern]:
    matching = Pattern.objects.filter(keys__digest__in=_digests([pattern.pk]), repository__in=visible)
    return matching.exclude(pk=pattern.pk).distinct()


def other_repositories(patterns: Collection[Pattern], visible: QuerySet[Repository]) -> dict[int, list[str]]:
    """By pattern, the names of the other repositories that have it."""
    ids = [pattern.pk for pattern in patterns]
    matching = PatternKey.objects.filter(digest__in=_digests(ids), repository__in=visible)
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
    matching = ImportedPattern.objects.filter(keys__digest__in=_digests([pattern.pk]))
    ids = list(matching.values_list("pk", flat=True))
    return imported_patterns(ImportedPattern.objects.filter(pk__in=ids), visible) if ids else []


def imported_patterns(among: QuerySet[ImportedPattern], visible: QuerySet[Repository]) -> list[Imported]:
    """Each origin counts once: live if it is a visible repository, else by its newest snapshot."""
    live = Recorder.objects.filter(repository__in=visible).values("origin")
    snapshots = ImportedOrigin.objects.filter(repository__in=visible).exclude(origin__in=live)
    newest = dict(snapshots.order_by("exported_at", "pk").values_list("origin", "pk"))
    rows = among.filter(source__in=newest.values()).order_by("pk").values_list("source__name", "shared")
    return [Imported(name, SharedPattern.model_validate(shared)) for name, shared in rows]


def _digests(patterns: Collection[int]) -> QuerySet[PatternKey, str]:
    return PatternKey.objects.filter(pattern__in=patterns, vague=False).values_list("digest", flat=True)
