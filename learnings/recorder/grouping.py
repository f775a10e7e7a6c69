"""Decides which pattern a record belongs to. Callers hold the repository's lock."""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from django.db.models import Count, Max, Min, QuerySet

from core.prepared import Prepared
from learnings.recorder import lessons
from learnings.recorder.errors.categories import suggest_category
from learnings.recorder.errors.fingerprint import Fingerprint
from learnings.recorder.models import Cascade, GroupedBy, Pattern, PatternKey, Record

DESCRIPTION = ("category", "preventable", "prevention_rule")


def name_digest(name: str) -> str:
    """Names match whatever their letter case, spacing and final full stop."""
    plain = " ".join(name.casefold().split()).rstrip(".")
    return "name:" + hashlib.sha256(plain.encode()).hexdigest()[:16]


def patterns_for(repository_id: int, seen: Mapping[str, tuple[Fingerprint, datetime]]) -> dict[str, Pattern]:
    """The pattern of each digest, made if it is new. Digests of one pattern share one instance."""
    if len(seen) == 1 and (known := _pattern_of.objects(repository_id, *seen)):
        return dict.fromkeys(seen, known[0])
    keys = PatternKey.objects.filter(repository=repository_id, digest__in=seen).select_related("pattern")
    instances: dict[int, Pattern] = {}
    patterns = {key.digest: instances.setdefault(key.pattern_id, key.pattern) for key in keys}
    new = {digest: _new_pattern(repository_id, *seen[digest]) for digest in seen if digest not in patterns}
    Pattern.objects.bulk_create(new.values())
    PatternKey.objects.bulk_create(_new_key(pattern, seen[digest][0]) for digest, pattern in new.items())
    return patterns | new


def pattern_named(repository_id: int, name: str) -> Pattern | None:
    """Also finds a pattern by a name that it had before it was renamed or merged."""
    return _pattern_of.queryset(repository_id, name_digest(name)).first()


@Prepared
def _pattern_of(repository_id: int, digest: str) -> QuerySet[Pattern]:
    return Pattern.objects.filter(keys__repository=repository_id, keys__digest=digest)


def give_name(pattern: Pattern, name: str) -> None:
    pattern.name = name
    pattern.save()
    PatternKey.objects.update_or_create(
        repository_id=pattern.repository_id,
        digest=name_digest(name),
        defaults={"pattern": pattern, "text": name},
    )


def follow_classification(record: Record, *, previous_name: str = "") -> None:
    """Moves a saved record to the pattern that it names, and lets it describe that pattern."""
    record.pattern = Pattern.objects.get(records=record)  # An earlier record of the batch may have moved it.
    if record.stated_name and name_digest(record.stated_name) != name_digest(previous_name):
        record.pattern = _join_named_pattern(record)
        record.grouped_by = GroupedBy.NAME
        record.save(update_fields=["pattern", "grouped_by"])
    # What holds for one "Tests failed" says nothing about the next.
    if record.pattern.name or not record.vague:
        _describe(record.pattern, record.classification or {}, overwrite=not record.pattern.curated)


def absorb(target: Pattern, source: Pattern) -> None:
    """Gives `target` everything of `source`, which stays only to redirect to it."""
    for model in (Record, PatternKey, Cascade):
        model.objects.filter(pattern=source).update(pattern=target)
    Pattern.objects.filter(merged_into=source).update(merged_into=target)
    Pattern.objects.filter(pk=source.pk).update(merged_into=target, occurrences=0)
    target.name = target.name or source.name
    target.suggested_category = target.suggested_category or source.suggested_category
    target.curated |= source.curated
    _describe(target, {field: getattr(source, field) for field in DESCRIPTION}, overwrite=False)
    target.save()
    recount(target)
    lessons.move_links(source, target)


def recount(pattern: Pattern) -> None:
    totals = pattern.records.aggregate(
        occurrences=Count("pk"),
        first_seen=Min("created_at", default=pattern.first_seen),
        last_seen=Max("created_at", default=pattern.last_seen),
        last_fixed=Max("fixed_at"),
    )
    for field, value in totals.items():
        setattr(pattern, field, value)
    pattern.save(update_fields=list(totals))


def branch_off(pattern: Pattern, record: Record, name: str) -> Pattern:
    """A new, still empty pattern for records like `record` that leave `pattern`."""
    branch = Pattern(
        repository_id=pattern.repository_id,
        masked=record.line,
        suggested_category=suggest_category(record.line),
        first_seen=record.created_at,
        last_seen=record.created_at,
    )
    give_name(branch, name)
    return branch


def _join_named_pattern(record: Record) -> Pattern:
    current, named = record.pattern, pattern_named(record.repository_id, record.stated_name)
    if named == current:
        return current
    # The first name given to a fingerprint speaks for all its failures, past and future.
    speaks_for_all = not record.vague and (not current.name or current.occurrences == 1)
    if speaks_for_all and named is None and not current.name:
        give_name(current, record.stated_name)
        return current
    named = named or branch_off(current, record, record.stated_name)
    if speaks_for_all and not current.muted and not current.curated:
        absorb(named, current)
    else:
        Record.objects.filter(pk=record.pk).update(pattern=named)
        recount(current)
        recount(named)
    return named


def _describe(pattern: Pattern, stated: Mapping[str, object], *, overwrite: bool) -> None:
    changed = [
        field
        for field in DESCRIPTION
        if stated.get(field) not in (None, "", getattr(pattern, field))
        and (overwrite or getattr(pattern, field) in (None, ""))
    ]
    for field in changed:
        setattr(pattern, field, stated[field])
    pattern.save(update_fields=changed)


def _new_pattern(repository_id: int, found: Fingerprint, at: datetime) -> Pattern:
    return Pattern(
        repository_id=repository_id,
        masked=found.masked,
        suggested_category=suggest_category(found.line),
        first_seen=at,
        last_seen=at,
    )


def _new_key(pattern: Pattern, found: Fingerprint) -> PatternKey:
    return PatternKey(
        repository_id=pattern.repository_id,
        pattern=pattern,
        digest=found.digest,
        text=found.masked,
        reason=found.reason,
        vague=found.vague,
    )
