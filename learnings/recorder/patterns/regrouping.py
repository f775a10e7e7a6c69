"""Fingerprints stored records again, after the rules or the records' text changed, and lets patterns follow.

A pattern that a reviewer edited or muted, or that has a sign, never loses a record here. Other patterns
end up as if their records had arrived today.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from core.batching import batched
from core.inserting import update
from core.repos.models import Repository
from core.text.redaction import redact
from learnings.recorder.cascades import detection
from learnings.recorder.fingerprint.categories import suggest_category
from learnings.recorder.fingerprint.digest import VERSION, Fingerprint, digest_of, mask_again
from learnings.recorder.formats.read import fingerprint_of
from learnings.recorder.formats.schema import Context
from learnings.recorder.models import GroupedBy, Pattern, PatternKey, Record, Recorder
from learnings.recorder.patterns import grouping, sharing, sign_links
from learnings.recorder.records.storage import BATCH, locked

FINGERPRINTED = ("error", "stack_trace", "command", "file")


@dataclass(frozen=True)
class Changed:
    """A record whose fingerprint or key line has changed."""

    record: Record
    old_digest: str
    found: Fingerprint


def regroup_outdated(progress: Callable[[str], None]) -> None:
    """Regroups each repository whose records were fingerprinted by other rules than today's."""
    for recorder in Recorder.objects.exclude(fingerprint_version=VERSION).select_related("repository"):
        progress(f"Grouping the failures of {recorder.repository} by this version's rules.")
        regroup(recorder.repository)


def regroup(repository: Repository) -> int:
    """Returns how many records changed. The slow part, reading their logs, holds no lock."""
    fresh = dict(_fresh_fingerprints(repository))
    with locked(repository) as recorder:
        changes = _save_fingerprints(fresh)
        # After new rules the old keys stay, for old hooks and exports. After a redaction they must go.
        stale = _keys_of_old_text(repository, changes) if recorder.fingerprint_version == VERSION else []
        found = {change.found.digest: change.found for change in changes}
        for digest, holders in _split_patterns(repository, changes).items():
            _merge_patterns(repository, found[digest], holders)
        for batch in batched(stale, BATCH):
            PatternKey.objects.filter(pk__in=batch).delete()
        _update_keys(repository, found)
        _retitle(repository)
        cascading = repository.cascades.filter(cleared_at=None).values("pattern")
        for pattern in repository.patterns.filter(pk__in=cascading):
            detection.follow_move(pattern)
        sharing.index_imports(repository)
        recorder.fingerprint_version = VERSION
        recorder.save(update_fields=["fingerprint_version"])
    return len(changes)


def _fresh_fingerprints(repository: Repository) -> Iterator[tuple[int, tuple[str, Fingerprint]]]:
    """For each record that now reads differently: its pk, its stored digest and its new fingerprint."""
    keys = {key.digest: key for key in PatternKey.objects.filter(repository=repository)}
    for batch in batched(list(repository.records.order_by("pk").values_list("pk", flat=True)), BATCH):
        rows = Record.objects.filter(pk__in=batch).order_by("pk")
        for pk, failure, digest, line, vague in rows.values_list(
            "pk", "failure", "fingerprint", "line", "vague"
        ):
            context = Context.model_validate({name: failure["context"].get(name) for name in FINGERPRINTED})
            found = fingerprint_of(context)
            if failure.get("trimmed") and not found.path and (key := keys.get(digest)):
                # Only its key line is left, and the key may hold more, such as the test's name.
                masked = mask_again(redact(key.text))
                found = Fingerprint(digest_of(masked), context.error or "", masked, key.reason, vague)
            if (found.digest, found.line, found.vague) != (digest, line, vague):
                yield pk, (digest, found)


def _save_fingerprints(fresh: Mapping[int, tuple[str, Fingerprint]]) -> list[Changed]:
    changes = []
    for batch in batched(fresh, BATCH):
        rows = Record.objects.filter(pk__in=batch).order_by("pk")
        for record in rows.only("fingerprint", "pattern", "grouped_by", "created_at"):
            old_digest, found = fresh[record.pk]
            if record.fingerprint == old_digest:  # Else a sync has corrected it meanwhile.
                record.fingerprint, record.line, record.vague = found.digest, found.line, found.vague
                changes.append(Changed(record, old_digest, found))
    update([change.record for change in changes], ["fingerprint", "line", "vague"])
    return changes


def _split_patterns(repository: Repository, changes: list[Changed]) -> dict[str, set[int]]:
    """Moves records out where one digest became several. Returns the patterns that hold each new digest."""
    keys = {
        key.digest: key for key in PatternKey.objects.filter(repository=repository).select_related("pattern")
    }
    successors: dict[PatternKey, dict[str, list[Changed]]] = defaultdict(lambda: defaultdict(list))
    elsewhere = []  # A name or a reviewer has put these in another pattern than their fingerprint's.
    for change in (one for one in changes if one.old_digest != one.found.digest):
        if (key := keys.get(change.old_digest)) and key.pattern_id == change.record.pattern_id:
            successors[key][change.found.digest].append(change)
        else:
            elsewhere.append(change)
    holders = defaultdict(set)
    signed = _with_signs({key.pattern_id for key in successors})
    in_use = set(repository.records.values_list("pattern", "fingerprint").distinct())
    for key, groups in successors.items():
        keeps_all = key.pattern.curated or key.pattern.muted or key.pattern_id in signed
        staying = groups if keeps_all else _staying(groups, (key.pattern_id, key.digest) in in_use)
        for digest, group in groups.items():
            if digest not in staying:
                holders[digest].add(_move_out(key.pattern, group).pk)
            elif key.vague or not group[0].found.vague:  # Else unrelated failures would come here.
                holders[digest].add(key.pattern_id)
    for change in elsewhere:
        if change.found.digest not in keys and not change.found.vague:
            holders.setdefault(change.found.digest, {change.record.pattern_id})
    return holders


def _staying(groups: Mapping[str, list[Changed]], old_digest_remains: bool) -> list[str]:
    """Which of the digests that replace an old one stay in its pattern: the named, or else the commonest."""
    named = [digest for digest, group in groups.items() if any(map(_was_grouped_by_name, group))]
    return named if named or old_digest_remains else [max(groups, key=lambda digest: len(groups[digest]))]


def _with_signs(patterns: Collection[int]) -> set[int]:
    return {pk for batch in batched(patterns, BATCH) for pk in sign_links.signs_of(batch)}


def _was_grouped_by_name(change: Changed) -> bool:
    return change.record.grouped_by == GroupedBy.NAME


def _move_out(pattern: Pattern, group: list[Changed]) -> Pattern:
    branch = grouping.new_pattern(pattern.repository_id, group[0].found, group[0].record.created_at)
    branch.save()
    leaving = pattern.records.filter(fingerprint=group[0].found.digest, grouped_by=GroupedBy.FINGERPRINT)
    grouping.move(leaving, branch)
    for one in (pattern, branch):
        grouping.describe_from_records(one)
    return branch


def _merge_patterns(repository: Repository, found: Fingerprint, holders: set[int]) -> None:
    """Sends the digest's future failures to one pattern, which takes in the others if nothing is lost."""
    key = PatternKey.objects.filter(repository=repository, digest=found.digest)
    owner = set(key.values_list("pattern", flat=True))
    stored = Pattern.objects.select_related("merged_into").in_bulk(holders | owner).values()
    patterns = {pattern.merged_into or pattern for pattern in stored}
    signed = _with_signs([pattern.pk for pattern in patterns])

    def claim(one: Pattern) -> tuple[int, ...]:
        """The pattern that people have put most into wins."""
        has_sign = one.pk in signed and not one.muted
        return has_sign, _is_named_or_edited(one), one.muted, one.pk in owner, one.occurrences, -one.pk

    def can_join(one: Pattern) -> bool:
        is_plain = not (_is_named_or_edited(one) or one.muted or one.pk in signed)
        agrees = one.muted == target.muted and not (_is_named_or_edited(one) and _is_named_or_edited(target))
        return (is_plain or agrees) and not one.records.exclude(fingerprint=found.digest).exists()

    target, *others = sorted(patterns, key=claim, reverse=True)
    key.delete()
    grouping.new_key(target, found).save()
    for pattern in filter(_is_named_or_edited, others):  # One at a time: the first gives the target its name.
        if can_join(pattern):
            grouping.absorb(target, [pattern])
    if plain := [one for one in others if not _is_named_or_edited(one) and can_join(one)]:
        grouping.absorb(target, plain)


def _is_named_or_edited(pattern: Pattern) -> bool:
    return pattern.curated or bool(pattern.name)


def _unused_keys(repository: Repository) -> QuerySet[PatternKey]:
    keys = PatternKey.objects.filter(repository=repository).exclude(digest__startswith="name:")
    return keys.exclude(digest__in=repository.records.values("fingerprint"))


def _keys_of_old_text(repository: Repository, changes: list[Changed]) -> list[int]:
    """The keys that no record has any more, and that may hold what was taken out of the records."""
    digests, patterns = {one.old_digest for one in changes}, {one.record.pattern_id for one in changes}
    return [
        key.pk
        for key in _unused_keys(repository)
        if key.digest in digests or key.pattern_id in patterns or redact(key.text) != key.text
    ]


def _update_keys(repository: Repository, found: Mapping[str, Fingerprint]) -> None:
    keys = [key for key in PatternKey.objects.filter(repository=repository) if key.digest in found]
    for key in keys:
        new = found[key.digest]
        key.text, key.reason, key.vague, key.former = new.masked, new.reason, new.vague, False
    update(keys, ["text", "reason", "vague", "former"])
    _unused_keys(repository).update(former=True)


def _retitle(repository: Repository) -> None:
    """Gives each pattern whose masked error is out of date that of its first key, or else of a record."""
    texts = defaultdict(list)
    keys = PatternKey.objects.filter(repository=repository, former=False).exclude(digest__startswith="name:")
    for pattern_id, text in keys.order_by("pk").values_list("pattern", "text"):
        texts[pattern_id].append(text)
    stale = [one for one in repository.patterns.all() if one.masked not in texts[one.pk]]
    for pattern in stale:
        owner = pattern.merged_into_id or pattern.pk
        lines = Record.objects.filter(pattern=owner).order_by("pk").values_list("line", flat=True)
        pattern.masked = next(iter(texts[owner] or lines[:1]), redact(pattern.masked))
        pattern.suggested_category = suggest_category(pattern.masked) or pattern.suggested_category
    update(stale, ["masked", "suggested_category"])
