"""Links signs to the patterns of failure that they address, and makes new signs from patterns."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from django.db.models import QuerySet
from django.utils.text import Truncator

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.accounts.audit import audit
from core.errors import NotFound, Refused
from core.repos.models import Repository
from core.text.hidden import one_line
from core.text.wording import count
from learnings.recorder.fingerprint.cutting import cut
from learnings.recorder.fingerprint.digest import Fingerprint, fingerprint
from learnings.recorder.models import Pattern, Record
from learnings.recorder.patterns.fixes import fixes_in
from learnings.recorder.patterns.relatives import relatives_of
from learnings.recorder.patterns.sign_links import PatternSign
from learnings.recorder.records.storage import locked
from learnings.signs.confidence import HIGH, MEDIUM
from learnings.signs.models import ACTIVE, Sign
from learnings.signs.review.adding import add_sign, copy_sign

LONGEST_TITLE, LONGEST_ERROR = 120, 1500
RECORDS_CITED = 5
SIGNS_COMPARED = 300


def link(sign: Sign, pattern: Pattern, *, by: Actor) -> None:
    require_reviewer(by)
    if sign.repository_id != pattern.repository_id:
        raise Refused(f"{sign.ref} belongs to another repository. Copy it to {pattern.repository} first.")
    with locked(pattern.repository):
        pattern = _after_merges(pattern)
        sign.borrowed_patterns.remove(pattern)
        if not sign.patterns.contains(pattern):
            sign.patterns.add(pattern)
            _log_link(sign, "linked to a pattern", pattern, by)


def unlink(sign: Sign, pattern: Pattern, *, by: Actor) -> None:
    require_reviewer(by)
    with locked(pattern.repository):
        if sign.patterns.contains(pattern):
            sign.patterns.remove(pattern)
            sign.borrowed_patterns.remove(pattern)
            _log_link(sign, "unlinked from a pattern", pattern, by)


def copy_links(source: Pattern, target: Pattern) -> None:
    """Links the source's signs to the target too.

    A link that a sign has only from a merged duplicate stays marked as borrowed, so that Undo removes it.
    """
    owners = {sign for one in (source, target) for sign in one.signs.exclude(borrowed_patterns=one)}
    target.signs.add(*source.signs.all())
    target.borrowing_signs.set(set(target.signs.all()) - owners)


def move_links(sources: Collection[Pattern], target: Pattern) -> None:
    """Gives the target the signs of the patterns that are merged into it."""
    for source in Pattern.objects.filter(pk__in=[one.pk for one in sources]).exclude(signs=None):
        copy_links(source, target)
        source.signs.clear()
        source.borrowing_signs.clear()


def signs_by_pattern(pattern_ids: Collection[int]) -> dict[int, list[PatternSign]]:
    signs = Sign.objects.filter(ACTIVE, patterns__in=pattern_ids)
    found = defaultdict(list)
    for pattern_id, ref, title, status in signs.values_list("patterns", "ref", "title", "status"):
        found[pattern_id].append(PatternSign(ref, title, status))
    return found


def sign_from_pattern(pattern: Pattern, *, by: Actor, solution: str = "") -> Sign:
    """A pending sign, linked to the pattern. If the pattern has a sign already, that one is returned."""
    require_contributor(by)
    with locked(pattern.repository):
        pattern = _after_merges(pattern)
        if existing := pattern.signs.filter(ACTIVE).first():
            return existing
        solution = solution.strip() or known_solution(pattern)
        records = list(pattern.records.order_by("-created_at", "-pk")[:RECORDS_CITED])
        if not (solution and records):
            raise Refused(f"“{pattern}” has no prevention rule and no fix that worked. Give a solution.")
        sign = add_sign(
            pattern.repository,
            by=by,
            title=Truncator(pattern.title).chars(LONGEST_TITLE),
            problem=_problem(pattern, records[0]),
            solution=solution,
            confidence=HIGH if pattern.last_fixed and pattern.occurrences > 1 else MEDIUM,
            source=_evidence(pattern, records),
            origin="import-recorder",
            evidence=pattern.occurrences,
        )
        sign.patterns.add(pattern)
    return sign


def known_solution(pattern: Pattern) -> str:
    """The pattern's prevention rule, or else its newest fix.

    Other repositories are not searched: the sign's readers may not be allowed to see them.
    """
    return pattern.prevention_rule or next((fix.action for fix in fixes_in(pattern.records.all())), "")


def offers_for(pattern: Pattern, visible: QuerySet[Repository]) -> QuerySet[Sign]:
    """The reviewed signs that other repositories have for the same failure, other than corrections."""
    signs = Sign.objects.reviewed().filter(patterns__in=relatives_of(pattern, visible), old_text="")
    return signs.select_related("repository").distinct()


def adopt(pattern: Pattern, offer_pk: int, *, by: Actor) -> Sign:
    """Copies an offered sign to the pattern's repository, where it needs a review of its own."""
    require_reviewer(by)
    offer = offers_for(pattern, Repository.objects.visible_to(by)).filter(pk=offer_pk).first()
    if offer is None:
        raise NotFound("No such sign is on offer for this pattern.")
    with locked(pattern.repository):
        copied_before = pattern.repository.signs.filter(ACTIVE, title__iexact=offer.title).first()
        sign = copied_before or copy_sign(offer, pattern.repository, by=by)
        link(sign, pattern, by=by)
    return sign


def signs_with_same_error(pattern: Pattern) -> list[Sign]:
    """Among the newest unlinked signs, those whose `source.error` has one of the pattern's fingerprints."""
    digests = set(pattern.keys.filter(vague=False).values_list("digest", flat=True))
    signs = pattern.repository.signs.filter(ACTIVE, source__has_key="error").exclude(patterns=pattern)
    newest = signs.order_by("-pk")[:SIGNS_COMPARED]
    return [sign for sign in newest if fingerprint_of_source(sign.source).digest in digests]


def fingerprint_of_source(source: Mapping[str, object]) -> Fingerprint:
    """Of the failure that a sign quotes. For a file tool, its `command` is the path."""
    error, command = (str(source.get(key) or "")[:LONGEST_ERROR] for key in ("error", "command"))
    return fingerprint(error, command=command)


def _log_link(sign: Sign, action: str, pattern: Pattern, by: Actor) -> None:
    """Adds to the sign's history without raising its revision, as a link changes no text."""
    sign.decisions.create(actor=by.name, action=action, note=pattern.title)
    audit(by, f"sign {action}", sign.ref, repository=sign.repository, note=pattern.title)


def _after_merges(pattern: Pattern) -> Pattern:
    pattern.refresh_from_db()
    return pattern.merged_into or pattern


def _problem(pattern: Pattern, latest: Record) -> str:
    line = one_line(latest.line).replace("`", "'")
    what = f"fails with `{line}`" if line else "fails without a message"
    return f"The {latest.failure['type']} step {what}. Seen {count(pattern.occurrences, 'time')}."


def _evidence(pattern: Pattern, records: list[Record]) -> dict[str, str]:
    context = records[0].context
    evidence = {
        "command": cut(
            context.get("command") or (context.get("file", "") if "tool" in context else ""), LONGEST_ERROR
        ),
        "error": cut(context.get("error", ""), LONGEST_ERROR),
        "instances": str(pattern.occurrences),
        "records": ", ".join(one.record_id for one in records),
    }
    return {key: value for key, value in evidence.items() if value}
