"""Cuts what is unread into batches, and writes the prompt for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from string import Template

from core.text.checksums import digest
from core.text.wording import shortened
from learnings.agents.client.reflect.lessons import TypedLesson, failure_text
from learnings.agents.client.reflect.memory import Memory
from learnings.agents.client.reflect.moments import Moment
from learnings.agents.protocol import Known, RecurringFailure
from learnings.signs.review.similarity import SUGGEST_ABOVE, Index

LINE_CHARS, SHORT_LINE_CHARS = 400, 120
TELLING_CHARS = 80


@dataclass
class Batch:
    moments: list[Moment] = field(default_factory=list)
    failures: list[RecurringFailure] = field(default_factory=list)
    size: int = 0


def failure_key(failure: RecurringFailure) -> str:
    """It changes each time that the sessions double, so a failure that goes on is read again."""
    return digest(f"{failure.error} {len(failure.sessions).bit_length()}")


def batches_of(moments: Iterable[Moment], failures: list[RecurringFailure], size: int) -> list[Batch]:
    """The newest sessions come first, in case a cap ends the run."""
    batches = [Batch(failures=failures, size=sum(len(failure_text(failure)) for failure in failures))]
    for session in reversed(_by_session(moments)):
        for moment in session:
            length = len(_line(moment))
            if batches[-1].size + length > size:
                batches.append(Batch())
            batches[-1].moments.append(moment)
            batches[-1].size += length
    return [batch for batch in batches if batch.size]


def prompt_for(batch: Batch, known: Known, memory: Memory, size: int) -> str:
    """What stands beside the batch is cut to shares of `size`, so a prompt is at most about twice that."""
    signs = [(sign.status == "pending", sign) for sign in known.signs]
    decided = [
        f"({sign.status}{sign.reason and ': '}{sign.reason}) {sign.title}: {sign.solution}"
        for is_pending, sign in signs
        if not is_pending
    ]
    pending = [f"“{sign.title}”: {sign.solution}" for is_pending, sign in signs if is_pending]
    failures = (f"[in {len(one.sessions)} sessions] > {failure_text(one)}" for one in batch.failures)
    return Template(Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")).substitute(
        rules=_listed([rule.text for rule in known.rules], size // 2),
        decided=_listed([*decided, *(f"(skipped) {line}" for line in _summaries(memory.skipped))], size // 5),
        proposed=_listed([*_summaries(memory.waiting), *pending], size // 5),
        failures="\n".join(failures),
        earlier=_transcript(_earlier(batch, memory, size // 5)),
        moments=_transcript(batch.moments),
    )


def _earlier(batch: Batch, memory: Memory, size: int) -> list[Moment]:
    """The model's leads, then the moments of earlier runs and batches that are most like the new ones."""
    new = {moment.key: moment for moment in batch.moments}
    old = {moment.key: moment for moment in memory.moments if moment.key not in new}
    if not old:
        return []
    index = Index({key: moment.text for key, moment in (old | new).items()})
    alike = [pair for key in new for pair in index.nearest(key, 2, old.__contains__)]
    # Short turns such as "go on" match best, and say least.
    alike.sort(key=lambda pair: -pair[1] * min(len(old[pair[0]].text), TELLING_CHARS))
    keys = [*memory.leads, *(key for key, score in alike if score > SUGGEST_ABOVE / 2)]
    moments = [old[key] for key in dict.fromkeys(keys) if key in old]
    return moments[: _how_many_fit(map(_line, moments), size)]


def _summaries(lessons: Sequence[TypedLesson]) -> Iterator[str]:
    return (f"“{lesson.title}”: {lesson.solution}" for lesson in reversed(lessons))


def _listed(texts: Iterable[str], size: int) -> str:
    """Shortens the lines of a long list before it leaves any out."""
    whole = [" ".join(text.split()) for text in dict.fromkeys(texts)]
    lines = [shortened(line, LINE_CHARS) for line in whole]
    if sum(map(len, lines)) > size:
        lines = [shortened(line, SHORT_LINE_CHARS) for line in whole]
    return "\n".join(lines[: _how_many_fit(lines, size)])


def _how_many_fit(lines: Iterable[str], size: int) -> int:
    return sum(total <= size for total in accumulate(map(len, lines)))


def _by_session(moments: Iterable[Moment]) -> list[list[Moment]]:
    sessions = defaultdict(list)
    for moment in sorted(moments, key=lambda moment: moment.at):
        sessions[moment.session].append(moment)
    return list(sessions.values())


def _transcript(moments: Iterable[Moment]) -> str:
    lines = []
    for session in _by_session(moments):
        first = session[0]
        day = f", {datetime.fromtimestamp(first.at, UTC):%Y-%m-%d}" if first.at else ""
        lines += [f"## Session {digest(first.session)[:6]}{day}", *map(_line, session)]
    return "\n".join(lines)


def _line(moment: Moment) -> str:
    return f"[{moment.signal}{moment.context and ' | '}{moment.context}] > {moment.text}"
