"""What an agent is told. It is worded as facts, since text that reads like an order is distrusted."""

from collections.abc import Sequence

from django.utils.text import Truncator

from core.text.wording import count
from learnings.agents.live.advice import Advice
from learnings.recorder.diagnosis import quoted

LONGEST_PROBLEM = 500
ROOM_FOR_SOLUTIONS = 6000


def hint(advice: Sequence[Advice]) -> str:
    if not advice:
        return ""
    what = "a reviewed note" if len(advice) == 1 else f"{len(advice)} reviewed notes"
    notes = (_note(one, ROOM_FOR_SOLUTIONS // len(advice)) for one in advice)
    return "\n\n".join([f"This repository's team has {what} on this failure (from Signbook).", *notes])


def diagnosis(error: str, failures: int, sessions: int, *, has_advice: bool) -> str:
    """Counts and the session's own error. Recorded fixes, rules and pattern names are agents' words."""
    if sessions > 1:
        facts = (
            f"The same failure has hit {sessions} sessions within minutes, so its cause may lie outside "
            f"this one: {quoted(error)}."
        )
    else:
        facts = f"The same failure has happened {count(failures, 'time')} in this session: {quoted(error)}."
    return facts if has_advice else f"{facts} The team has no reviewed fix for it."


def _note(advice: Advice, room: int) -> str:
    where = f" ({advice.file})" if advice.file else ""
    parts = {
        "Title": Truncator(advice.title).chars(200) + where,
        "Problem": Truncator(advice.problem).chars(LONGEST_PROBLEM if advice.solution else room),
        "Solution": Truncator(advice.solution).chars(room),
    }
    return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)
