"""Decides which pattern a record belongs to. Callers hold the repository's lock."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from django.db.models import Count, Max, Min, QuerySet, Sum

from core.batching import KEYS_PER_QUERY, batched
from core.inserting import update_values
from core.prepared import Prepared
from learnings.recorder.cascades import detection
from learnings.recorder.cascades.counts import forget_counts
from learnings.recorder.fingerprint.categories import suggest_category
from learnings.recorder.fingerprint.digest import Fingerprint
from learnings.recorder.models import (
    DESCRIPTION,
    EMPTY,
    LAST_FIXES,
    LOSSES,
    Cascade,
    GroupedBy,
    Pattern,
    PatternKey,
    Record,
)
from learnings.recorder.patterns import sign_links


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
    new = {digest: new_pattern(repository_id, *seen[digest]) for digest in seen if digest not in patterns}
    Pattern.objects.bulk_create(new.values())
    PatternKey.objects.bulk_create(new_key(pattern, seen[digest][0]) for digest, pattern in new.items())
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
    if not record.stands_alone:
        _describe(record.pattern, record.classification or {}, overwrite=not record.pattern.curated)


def withdraw(record: Record, fields: Collection[str]) -> None:
    """Takes back what a saved record gave its pattern, now that it no longer states these fields."""
    pattern = record.pattern
    if "pattern" in fields and record.grouped_by == GroupedBy.NAME:
        home = _pattern_of.queryset(record.repository_id, record.fingerprint).first() or pattern
        move(Record.objects.filter(pk=record.pk), home, grouped_by=GroupedBy.FINGERPRINT)
        if not pattern.curated and not pattern.records.filter(grouped_by=GroupedBy.NAME).exists():
            pattern.name = ""
            pattern.save(update_fields=["name"])
            pattern.keys.filter(digest__startswith="name:").delete()
    if not pattern.curated:
        describe_from_records(pattern, [field for field in DESCRIPTION if field in fields])
    record.refresh_from_db()


def describe_from_records(pattern: Pattern, fields: Sequence[str] = DESCRIPTION) -> None:
    """Sets each field to what the newest record that states it says, or else empties it."""
    records = pattern.records.all() if pattern.name else pattern.records.filter(vague=False)
    for field in fields:
        stating = records.filter(classification__has_key=field).order_by("-created_at", "-pk")
        stated = stating.values_list("classification", flat=True).first() or {}
        setattr(pattern, field, stated.get(field, empty_value(field)))
    pattern.save(update_fields=fields)


def empty_value(field: str) -> str | None:
    return None if field == "preventable" else ""


def move(records: QuerySet[Record], target: Pattern, **changes: object) -> None:
    """Moves records to another pattern. Counts and cascades follow."""
    sources = list(Pattern.objects.filter(pk__in=records.values("pattern")))
    records.update(pattern=target, **changes)
    for pattern in (*sources, target):
        recount(pattern)
    detection.follow_move(target)


def absorb(target: Pattern, sources: Sequence[Pattern]) -> None:
    """Gives `target` everything of `sources`, which stay only to redirect to it. Every rule is kept."""
    for batch in batched(sources, KEYS_PER_QUERY):
        for model in (Record, PatternKey, Cascade):
            model.objects.filter(pattern__in=batch).update(pattern=target)
        Pattern.objects.filter(merged_into__in=batch).update(merged_into=target)
        Pattern.objects.filter(pk__in=[one.pk for one in batch]).update(merged_into=target, occurrences=0)
        sign_links.move_links(batch, target)
    for source in sources:
        target.name = target.name or source.name
        target.suggested_category = target.suggested_category or source.suggested_category
        target.curated |= source.curated
        kept = target.prevention_rule.casefold().splitlines()
        others = [rule for rule in source.prevention_rule.splitlines() if rule.casefold() not in kept]
        target.prevention_rule = "\n".join([target.prevention_rule, *others]).strip()
        _describe(target, {field: getattr(source, field) for field in DESCRIPTION}, overwrite=False)
    target.save()
    recount(target)
    detection.follow_move(target)


def recount(pattern: Pattern) -> None:
    """Works out its count, dates and cost again from its records."""
    totals = pattern.records.aggregate(
        occurrences=Count("pk"),
        first_seen=Min("created_at", default=pattern.first_seen),
        last_seen=Max("created_at", default=pattern.last_seen),
        **LAST_FIXES,
        **LOSSES,
    )
    for field, value in totals.items():
        setattr(pattern, field, value)
    pattern.save(update_fields=list(totals))
    forget_counts(Cascade.objects.filter(repository=pattern.repository_id))


def recount_losses(patterns: Collection[int]) -> None:
    """Adds up again what these patterns' failures cost."""
    totals: dict[int, tuple[Decimal | None, int]] = dict.fromkeys(patterns, (None, 0))
    for batch in batched(patterns, KEYS_PER_QUERY):
        costed = Record.objects.filter(pattern__in=batch, cost_usd__isnull=False).values_list("pattern")
        for pk, cost, seconds in costed.annotate(Sum("cost_usd"), Sum("seconds")):
            totals[pk] = cost, seconds
    update_values(Pattern, list(LOSSES), [(*total, pk) for pk, total in totals.items()])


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
    """Acts on a name that the record has just stated, and returns the pattern that it is then in."""
    current, named = record.pattern, pattern_named(record.repository_id, record.stated_name)
    if named == current:
        return current
    # The first name given to a fingerprint speaks for all its failures, past and future.
    speaks_for_all = not record.vague and (not current.name or current.occurrences == 1)
    if speaks_for_all and named is None and not (current.name and current.curated):
        give_name(current, record.stated_name)
        return current
    if named and speaks_for_all and not current.muted and not current.curated:
        if named.curated and (named.prevention_rule or "prevention_rule" in named.cleared):
            current.prevention_rule = ""  # An agent's rule stays on its record, and is shown as overruled.
        absorb(named, [current])
        return named
    if named is None:
        named = branch_off(current, record, record.stated_name)
        if not record.stands_alone:
            sign_links.copy_links(current, named)
    move(Record.objects.filter(pk=record.pk), named)
    return named


def _describe(pattern: Pattern, stated: Mapping[str, object], *, overwrite: bool) -> None:
    """Without `overwrite`, it fills only the empty fields that no reviewer cleared."""
    changed = [
        field
        for field in DESCRIPTION
        if stated.get(field) not in (*EMPTY, getattr(pattern, field))
        and (overwrite or (getattr(pattern, field) in EMPTY and field not in pattern.cleared))
    ]
    for field in changed:
        setattr(pattern, field, stated[field])
    pattern.save(update_fields=changed)


def new_pattern(repository_id: int, found: Fingerprint, at: datetime) -> Pattern:
    return Pattern(
        repository_id=repository_id,
        masked=found.masked,
        suggested_category=suggest_category(found.line),
        first_seen=at,
        last_seen=at,
    )


def new_key(pattern: Pattern, found: Fingerprint) -> PatternKey:
    return PatternKey(
        repository_id=pattern.repository_id,
        pattern=pattern,
        digest=found.digest,
        text=found.masked,
        reason=found.reason,
        vague=found.vague,
    )
