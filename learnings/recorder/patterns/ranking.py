"""Ranks the commonest patterns of one repository, or of all that the caller may see."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from core.repos.models import Repository
from learnings.recorder.formats.exchange import SharedPattern
from learnings.recorder.formats.schema import timestamp
from learnings.recorder.models import ImportedKey, ImportedPattern, Pattern, PatternKey
from learnings.recorder.patterns.relatives import imported_patterns
from learnings.recorder.patterns.search import PatternSearch, search_patterns

Row = dict[str, Any]
EVERYTHING = PatternSearch()
SORT_KEYS = {"sessions": "sessions", "cost": "cost_usd", "time": "seconds"}
"""The key of a row for each order that a ranking offers, besides occurrences."""


@dataclass(frozen=True)
class Share:
    """One repository's part of a row."""

    repository: str
    shared: SharedPattern
    pattern_id: int | None = None
    sessions: int = 0
    cost_usd: Decimal | None = None
    seconds: int = 0


def project_patterns(
    repository: Repository, asked: PatternSearch = EVERYTHING, *, limit: int = 10
) -> list[Row]:
    found = search_patterns(Repository.objects.filter(pk=repository.pk), asked)
    return [row_of(pattern) for pattern in found[:limit]]


def row_of(pattern: Any) -> Row:
    """For a pattern that `search.with_counts` has counted."""
    return _row([_share_of(pattern)], pattern.repository)


def cross_project_patterns(
    repository: Repository,
    visible: QuerySet[Repository],
    asked: PatternSearch = EVERYTHING,
    *,
    limit: int = 10,
) -> list[Row]:
    """Patterns that share a fingerprint or a name make one row. Imported ones take part."""
    keys = matching_keys(visible)
    # A former key joins a pattern to an import from an older server, and to nothing else.
    former = PatternKey.objects.filter(repository__in=visible, former=True, vague=False)
    imports = ImportedKey.objects.filter(pattern__source__repository__in=visible)
    for pattern_id, digest in former.filter(digest__in=imports.values("digest")).values_list(
        "pattern", "digest"
    ):
        keys[pattern_id].append(digest)
    own = search_patterns(visible, asked.model_copy(update={"category": ""}))
    shares = [_share_of(pattern, keys[pattern.pk]) for pattern in own]
    if not (asked.since or asked.until):  # An export has no count by day.
        shares += [
            Share(one.origin, one.shared.model_copy(update={"keys": one.shared.current_keys()}))
            for one in imported_patterns(ImportedPattern.objects.all(), visible)
            if asked.protocol_error in (None, one.shared.is_protocol_error)
        ]
    rows = [_row(group, repository) for group in _matching_groups(shares)]
    rows.sort(key=lambda row: (row["occurrences"], row["last_seen"], row["pattern"]), reverse=True)
    if key := SORT_KEYS.get(asked.order):
        rows.sort(key=lambda row: row[key] or 0, reverse=True)
    return [row for row in rows if asked.category in ("", row["category"])][:limit]


def matching_keys(repositories: Iterable[Repository]) -> dict[int, list[str]]:
    keys = PatternKey.objects.filter(repository__in=repositories, vague=False, former=False).order_by(
        "digest"
    )
    by_pattern = defaultdict(list)
    for pattern_id, digest in keys.values_list("pattern", "digest"):
        by_pattern[pattern_id].append(digest)
    return by_pattern


def as_shared(pattern: Pattern, keys: Iterable[str] = (), fixes: Iterable[str] = ()) -> SharedPattern:
    # Not validated again: these rows were redacted when they were stored.
    stated: dict[str, Any] = {"category": pattern.category or pattern.suggested_category or None}
    return SharedPattern.model_construct(
        pattern=pattern.title,
        occurrences=pattern.occurrences,
        last_seen=pattern.last_seen,
        category_suggested=not pattern.category and bool(pattern.suggested_category),
        preventable=pattern.preventable,
        prevention_rule=pattern.prevention_rule or None,
        named=bool(pattern.name),
        keys=list(keys),
        fixes=list(fixes),
        **stated,
    )


def _share_of(pattern: Any, keys: Iterable[str] = ()) -> Share:
    shared = as_shared(pattern, keys).model_copy(update={"occurrences": pattern.failures})
    return Share(
        pattern.repository.name, shared, pattern.pk, pattern.sessions, pattern.lost_usd, pattern.lost_seconds
    )


def _matching_groups(shares: list[Share]) -> list[list[Share]]:
    """Union-find: A and C are one row if each shares a key with B."""
    parents = list(range(len(shares)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_with: dict[str, int] = {}
    for index, share in enumerate(shares):
        for key in share.shared.keys:
            parents[root(index)] = root(first_with.setdefault(key, index))
    groups = defaultdict(list)
    for index, share in enumerate(shares):
        groups[root(index)].append(share)
    return list(groups.values())


def _row(shares: list[Share], asking: Repository) -> Row:
    """Where shares differ, a stated value wins, then the asking repository's, then the commonest's."""

    def is_own(share: Share) -> bool:
        return share.pattern_id is not None and share.repository == asking.name

    shares = sorted(shares, key=lambda one: (not is_own(one), -one.shared.occurrences, one.repository))
    parts = [share.shared for share in shares]
    costs = [share.cost_usd for share in shares if share.cost_usd is not None]
    categorised = min(parts, key=lambda part: (part.category is None, part.category_suggested))
    return {
        "pattern": min(parts, key=lambda part: not part.named).pattern,
        "occurrences": sum(part.occurrences for part in parts),
        "category": categorised.category,
        "category_suggested": categorised.category_suggested,
        "preventable": next((part.preventable for part in parts if part.preventable is not None), None),
        "prevention_rule": next((part.prevention_rule for part in parts if part.prevention_rule), None),
        "last_seen": timestamp(max(part.last_seen for part in parts)),
        "repositories": sorted({share.repository for share in shares}),
        "id": shares[0].pattern_id if is_own(shares[0]) else None,
        "sessions": sum(share.sessions for share in shares),
        "cost_usd": sum(costs) if costs else None,
        "seconds": sum(share.seconds for share in shares),
        "protocol_error": all(part.is_protocol_error for part in parts),
    }
