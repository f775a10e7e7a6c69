"""Finds the reviewed signs that fit a failure, and words them for an agent.

Hints are worded as facts, since agents distrust text that reads like an order.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Q
from django.utils.text import Truncator

from core.repos.models import Repository
from core.text.hidden import HIDDEN
from core.text.redaction import MARK
from core.text.wording import count
from learnings.agents.client.failures import excerpts
from learnings.agents.live.same_failure import subject_of
from learnings.privacy.output import plain
from learnings.recorder.cascades.diagnosis import quoted
from learnings.recorder.fingerprint.digest import Fingerprint, fingerprint
from learnings.recorder.fingerprint.masking import mask
from learnings.recorder.models import PatternKey, Record
from learnings.signs.instructions.corrections import rows_holding, split_lines
from learnings.signs.models import WORDING, Sign, Status

MOST_SERVED = 3
LONGEST_ERROR = 4000
LONGEST_PROBLEM = 500
ROOM_FOR_SOLUTIONS = 6000
WORDS_IN_A_FRAGMENT = 4
WORD = re.compile(r"[\w@/-]+(?:\.\w+)*")
ASIDE = re.compile(r"\(<\w+>[^()]*\)")


@dataclass(frozen=True)
class Advice:
    id: str
    title: str
    problem: str
    solution: str
    file: str
    """Empty until the sign is applied."""


@dataclass(frozen=True)
class Failed:
    command: str
    error: str
    found: Fingerprint

    @classmethod
    def of(cls, command: str, error: str) -> "Failed":
        return cls(command, error, fingerprint(error, command=command))


def advice_for(repository: Repository, failed: Failed, pattern: int | None = None) -> list[Advice]:
    """Signs linked to the failure's pattern come before those that only quote its error."""
    if pattern is None:
        keys = PatternKey.objects.filter(repository=repository, digest=failed.found.digest)
        pattern = keys.values_list("pattern", flat=True).first()
    linked = set(Sign.patterns.through.objects.filter(pattern=pattern or 0).values_list("sign", flat=True))
    candidates = repository.signs.reviewed().filter(Q(pk__in=linked) | Q(source__has_key="error"))
    fitting = [
        pk
        for pk, source in candidates.values_list("pk", "source")
        if _fits(failed, source, linked=pk in linked)
    ]
    if not fitting:
        return []
    signs = sorted(
        repository.signs.reviewed().filter(pk__in=fitting),
        key=lambda sign: (sign.pk not in linked, -sign.evidence, -sign.pk),
    )
    replaced = {sign.replaces_id for sign in signs}
    return reviewed_text(repository, [sign for sign in signs if sign.pk not in replaced])[:MOST_SERVED]


def advice_for_record(record: Record) -> list[Advice]:
    command = record.context.get("command") or record.context.get("file", "")
    failed = Failed.of(command, record.context.get("error", ""))
    return advice_for(record.repository, failed, record.pattern_id)


def search_advice(repository: Repository, words: str) -> list[Advice]:
    """The reviewed signs that hold at least half of the words, the best match first."""
    wanted = set(words.casefold().split())

    def held(advice: Advice) -> int:
        text = " ".join((advice.id, advice.title, advice.problem, advice.solution)).casefold()
        return sum(word in text for word in wanted)

    everything = reviewed_text(repository, list(repository.signs.reviewed().best_evidenced_first()))
    return sorted((one for one in everything if 2 * held(one) >= len(wanted)), key=held, reverse=True)


def reviewed_text(repository: Repository, signs: Sequence[Sign]) -> list[Advice]:
    """An applied sign is served as its instruction file has it: agents can reword the backlog at will."""
    blocks = _blocks(repository, {sign.found_in for sign in signs if sign.status == Status.APPLIED})
    served = []
    for sign in signs:
        if sign.status == Status.APPLIED and sign.is_correction:
            wording, file = _corrected_rule(sign), sign.found_in
        elif sign.status == Status.APPLIED:
            wording, file = blocks.get((sign.found_in, sign.found_at_line), {}), sign.found_in
        else:
            wording, file = vars(sign), ""
        title, problem, solution = (HIDDEN.sub("", wording.get(field, "")) for field in WORDING)
        if (problem or solution) and MARK not in title + problem + solution:
            served.append(Advice(sign.ref, title, problem, solution, file))
    return served


def _corrected_rule(sign: Sign) -> dict[str, str]:
    """Nothing, unless the file still has the correction's new text."""
    text = sign.repository.instruction_files.filter(path=sign.found_in).values_list("text", flat=True).first()
    is_there = rows_holding(sign.new_text, split_lines(text or ""))
    return {"title": "A corrected rule", "solution": sign.new_text} if is_there else {}


def _blocks(repository: Repository, paths: Collection[str]) -> dict[tuple[str, int], dict[str, str]]:
    files = repository.instruction_files.filter(path__in=paths, gone_at=None).values_list("path", "blocks")
    return {(path, block["line"]): block for path, blocks in files for block in blocks}


def _fits(failed: Failed, source: Mapping[str, object], *, linked: bool) -> bool:
    command, error = (str(source.get(key) or "") for key in ("command", "error"))
    if not (linked or (error and _is_same_error(failed, command, error))):
        return False
    ours = subject_of(failed.command, failed.error, vague=failed.found.vague)
    if ours is None:
        return True
    theirs = subject_of(command, plain(error) or failed.error, vague=failed.found.vague)
    return ours == theirs if theirs else linked


def _is_same_error(failed: Failed, command: str, error: str) -> bool:
    quoted = _fingerprints(command, error[:LONGEST_ERROR])
    if any(one.digest == failed.found.digest for one in quoted):
        return True
    if failed.found.path and quoted[0].path:
        # A sign may give the path from another folder, or on another machine.
        shorter, longer = sorted((f"/{failed.found.path}", f"/{quoted[0].path}"), key=len)
        return (
            longer.endswith(shorter) and failed.found.masked.split(":")[0] == quoted[0].masked.split(":")[0]
        )
    # People and agents often quote only a part of the line.
    fragment = quoted[0].masked
    if quoted[0].vague or len(fragment.split()) < WORDS_IN_A_FRAGMENT:
        return False
    return _words(fragment) in _masked_words(failed.error)


@lru_cache(maxsize=8192)
def _fingerprints(command: str, error: str) -> tuple[Fingerprint, ...]:
    """As it was quoted, and as the hook would have cut it down."""
    versions = plain(error), excerpts.error_excerpt("Bash", {"command": command}, error, "")
    return tuple(fingerprint(version, command=command) for version in versions)


@lru_cache(maxsize=64)
def _masked_words(error: str) -> str:
    return _words(" ".join(map(mask, error.splitlines())))


def _words(masked: str) -> str:
    """Whole words, without punctuation or the amounts that a quotation tends to leave out."""
    return f" {' '.join(WORD.findall(ASIDE.sub('', masked).casefold()))} "


def hint(advice: Sequence[Advice]) -> str:
    if not advice:
        return ""
    what = "a reviewed note" if len(advice) == 1 else f"{len(advice)} reviewed notes"
    notes = (note(one, ROOM_FOR_SOLUTIONS // len(advice)) for one in advice)
    return "\n\n".join([f"This repository's team has {what} on this failure (from Signbook).", *notes])


def diagnosis(error: str, failures: int, sessions: int, *, has_advice: bool) -> str:
    """Tells an agent of a cascade. Recorded fixes, rules and names are left out: nobody reviewed them."""
    if sessions > 1:
        facts = (
            f"The same failure has hit {sessions} sessions within minutes, so its cause may lie outside "
            f"this one: {quoted(error)}."
        )
    else:
        facts = f"The same failure has happened {count(failures, 'time')} in this session: {quoted(error)}."
    return facts if has_advice else f"{facts} The team has no reviewed fix for it."


def note(advice: Advice, room: int) -> str:
    where = f" ({advice.file})" if advice.file else ""
    parts = {
        "Title": Truncator(advice.title).chars(200) + where,
        "Problem": Truncator(advice.problem).chars(LONGEST_PROBLEM if advice.solution else room),
        "Solution": Truncator(advice.solution).chars(room),
    }
    return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)
