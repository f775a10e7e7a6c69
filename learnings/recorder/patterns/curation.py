"""What reviewers do to patterns and cascades."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from core.accounts.actors import Actor, require_reviewer
from core.accounts.audit import audit
from core.errors import OutOfDate, Refused
from core.text.hidden import one_line
from core.text.redaction import redact
from learnings.recorder.cascades import detection
from learnings.recorder.files.publishing import schedule_publishing
from learnings.recorder.formats.schema import MAX_NAME, Classification
from learnings.recorder.models import DESCRIPTION, EMPTY, Cascade, GroupedBy, Pattern, PatternKey, Record
from learnings.recorder.patterns import grouping
from learnings.recorder.records import recording
from learnings.recorder.records.storage import locked


def rename(pattern: Pattern, name: str, *, by: Actor) -> None:
    """Records that state an earlier name still find the pattern. With no name, it goes by its error."""
    with _curating([pattern], by):
        before, pattern.curated = pattern.title, True
        if name:
            grouping.give_name(pattern, _free_name(pattern, name))
        else:
            pattern.name = ""
            pattern.save()
        audit(by, "pattern renamed", pattern, repository=pattern.repository, note=f"It was: {before}")


def describe(pattern: Pattern, changes: Classification, *, by: Actor) -> None:
    """Sets the fields that `changes` was given; an empty one is cleared."""
    with _curating([pattern], by):
        if "pattern" in changes.model_fields_set and (changes.pattern or "") != pattern.name:
            rename(pattern, changes.pattern or "", by=by)
        fields = [field for field in DESCRIPTION if field in changes.model_fields_set]
        for field in fields:
            if (value := getattr(changes, field)) in EMPTY and getattr(pattern, field) not in EMPTY:
                pattern.cleared = sorted({*pattern.cleared, field})
            setattr(pattern, field, grouping.empty_value(field) if value in EMPTY else value)
        if fields:
            pattern.curated = True
            pattern.save()
            audit(by, "pattern described", pattern, repository=pattern.repository, note=", ".join(fields))


def classify(record: Record, changes: Classification, *, by: Actor) -> None:
    """A reviewer's classification of a record, which is its pattern's too. An empty field is cleared.

    A new name renames the pattern, and another pattern's name sends the record there.
    """
    require_reviewer(by)
    given = changes.model_dump(exclude_unset=True)
    if not given:
        return
    with locked(record.repository):
        record.refresh_from_db()
        pattern, stood_alone = record.pattern, record.stands_alone
        named = grouping.pattern_named(record.repository_id, changes.pattern or "")
        joins_another = named not in (None, pattern)
        if named and joins_another and not (pattern.name or stood_alone):
            merge(named, [pattern], by=by)
        elif not (joins_another or stood_alone):
            describe(pattern, changes, by=by)
        emptied = [field for field, value in given.items() if value in EMPTY]
        recording.classify(record, changes, clear=emptied, by=by)
        if named and joins_another and record.pattern != named:  # It stated that name before a split.
            grouping.move(Record.objects.filter(pk=record.pk), named, grouped_by=GroupedBy.NAME)
            record.refresh_from_db()


def set_muted(pattern: Pattern, muted: bool, *, by: Actor) -> None:
    """A muted pattern still counts, but is not ranked, shared or advised on, and never cascades."""
    with _curating([pattern], by):
        pattern.muted = muted
        pattern.save(update_fields=["muted"])
        if muted:
            detection.clear(pattern.cascades.all(), f"Muted by {by.name}")
        audit(by, "pattern muted" if muted else "pattern unmuted", pattern, repository=pattern.repository)


def merge(target: Pattern, sources: Sequence[Pattern], *, by: Actor) -> list[str]:
    """Returns a sentence for each thing on which the patterns disagreed, saying how it was settled."""
    sources = [source for source in dict.fromkeys(sources) if source != target]
    with _curating([target, *sources], by):
        if not sources:
            raise Refused("Choose at least two patterns to merge.")
        if any(source.repository_id != target.repository_id for source in sources):
            raise Refused("Only patterns of one repository merge. Across repositories, give them one name.")
        patterns = [target, *sources]
        differing = {
            field
            for field in (*DESCRIPTION, "muted")
            if len({getattr(one, field) for one in patterns} - {*EMPTY}) > 1
        }
        target.curated = True
        for source in sources:
            source.records.update(grouped_by=GroupedBy.PERSON)
            audit(by, "pattern merged", source, repository=target.repository, note=f"Into: {target}")
        grouping.absorb(target, sources)
    settled = {
        "prevention_rule": "Their prevention rules differed, so all are kept, one to a line.",
        "category": f"Their categories differed: it is {target.category or 'not stated'}.",
        "preventable": f"Only some were preventable: it is {'' if target.preventable else 'not '}marked so.",
        "muted": f"Only some were muted: it is {'' if target.muted else 'not '}muted.",
    }
    return [sentence for field, sentence in settled.items() if field in differing]


def split(
    pattern: Pattern,
    name: str,
    *,
    records: Collection[str] = (),
    fingerprints: Collection[str] = (),
    by: Actor,
) -> Pattern:
    """Moves records to a new pattern. If all of a fingerprint's records go, its future failures follow."""
    with _curating([pattern], by):
        leaving = pattern.records.filter(record_id__in=records) | pattern.records.filter(
            fingerprint__in=fingerprints
        )
        if missing := set(records) - set(
            leaving.filter(record_id__in=records).values_list("record_id", flat=True)
        ):
            raise Refused(f"{min(missing)} is not a record of this pattern.")
        if not 0 < leaving.count() < pattern.occurrences:
            raise Refused("Choose some of the pattern's records, but not all.")
        # An earlier name of the pattern is free, so that a merge can be undone.
        name = _free_name(pattern, name)
        if grouping.name_digest(name) == grouping.name_digest(pattern.name):
            raise Refused("The new pattern needs a name of its own.")
        branch = grouping.branch_off(pattern, leaving.latest("created_at"), name)
        branch.curated = True
        branch.save()
        grouping.move(leaving, branch, grouped_by=GroupedBy.PERSON)
        grouping.describe_from_records(branch)
        grouping.recount(pattern)
        _hand_over_fingerprints(pattern, branch)
        detection.dissolve_scattered(branch, f"Split by {by.name}, which left too few failures alike")
        audit(by, "pattern split", pattern, repository=pattern.repository, note=f"Off: {branch}")
    return branch


def dismiss(cascade: Cascade, *, by: Actor) -> None:
    require_reviewer(by)
    with locked(cascade.repository):
        if detection.clear(Cascade.objects.filter(pk=cascade.pk), f"Dismissed by {by.name}"):
            audit(by, "cascade dismissed", cascade, repository=cascade.repository)
    cascade.refresh_from_db()


@contextmanager
def _curating(patterns: Sequence[Pattern], by: Actor) -> Iterator[None]:
    """Checks the role, takes the lock and reloads the patterns. Afterwards it schedules publishing."""
    require_reviewer(by)
    with locked(patterns[0].repository) as recorder:
        for pattern in patterns:
            pattern.refresh_from_db()
            if pattern.merged_into:
                raise OutOfDate(f"“{pattern}” has been merged into “{pattern.merged_into}”.")
        yield
        schedule_publishing(recorder)


def _free_name(pattern: Pattern, name: str) -> str:
    name = one_line(redact(name))
    if not 0 < len(name) <= MAX_NAME:
        raise Refused(f"A pattern's name needs 1 to {MAX_NAME} characters.")
    if (holder := grouping.pattern_named(pattern.repository_id, name)) not in (None, pattern):
        raise Refused(f"“{holder}” already goes by that name. Merge the two, or choose another name.")
    return name


def _hand_over_fingerprints(pattern: Pattern, branch: Pattern) -> None:
    moved = Record.objects.filter(pattern=branch).values("fingerprint")
    stayed = Record.objects.filter(pattern=pattern).values("fingerprint")
    PatternKey.objects.filter(pattern=pattern, digest__in=moved).exclude(digest__in=stayed).update(
        pattern=branch
    )
