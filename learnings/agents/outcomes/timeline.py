"""A sign's sessions in order of time: which had its failure, and which had the sign."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from learnings.agents.models import Loaded, Session
from learnings.agents.outcomes.verdicts import LEFT_OUT_BEFORE, MOST_IN_BASELINE
from learnings.agents.protocol import Agent
from learnings.agents.unseen.queries import CodexView
from learnings.recorder.models import Record
from learnings.signs.models import Sign

MOST_BETWEEN = 500
MOST_SINCE = 5000
PAGE = 250
MOST_BARS = 30
DAYS_PER_BAR = {1: "day", 7: "week", 14: "two weeks", 28: "four weeks", 91: "quarter", 364: "year"}


@dataclass(frozen=True)
class Point:
    """One session."""

    started_at: datetime
    affected: bool
    had_sign: bool | None = None
    """None if the hook did not see the session start."""


class Timeline:
    def __init__(self, sign: Sign, patterns: Collection[int]) -> None:
        self.sign = sign
        failures = Record.objects.filter(repository=sign.repository_id, pattern__in=patterns)
        sessions = Session.objects.filter(repository=sign.repository_id)
        blind = [Agent.CODEX] if CodexView(sign.repository).obstacle_to(sign) else []
        self.out_of_reach = sessions.filter(agent__in=blind)
        """Sessions of an agent that never sees the sign. They count neither before it nor since."""
        self.sessions = sessions.exclude(agent__in=blind).annotate(
            hit=Exists(failures.filter(session=OuterRef("key")))
        )
        self.unplaced = failures.exclude(Exists(sessions.filter(key=OuterRef("session"))))
        """Failures with no session id, or with that of a session which Signbook does not have."""

    def until(self, moment: datetime) -> list[Point]:
        return self._last(self.sessions.filter(started_at__lt=moment), MOST_IN_BASELINE + LEFT_OUT_BEFORE)

    def between(self, start: datetime, end: datetime) -> list[Point]:
        return self._last(self.sessions.filter(started_at__gte=start, started_at__lt=end), MOST_BETWEEN)

    def since(self, moment: datetime, wanted: int) -> list[Point]:
        """From `moment` on, until `wanted` of them may have had the sign."""
        later = self.sessions.filter(started_at__gte=moment).order_by("started_at", "key")
        points: list[Point] = []
        for start in range(0, MOST_SINCE, PAGE):
            rows = list(later.values_list("key", "started_at", "hit")[start : start + PAGE])
            had = self._had_sign(key for key, _, _ in rows)
            for key, started_at, hit in rows:
                points.append(Point(started_at, hit, had.get(key)))
                wanted -= had.get(key) is not False
                if not wanted:
                    return points
            if len(rows) < PAGE:
                break
        return points

    def _last(self, sessions: QuerySet[Session], number: int) -> list[Point]:
        rows = sessions.order_by("-started_at", "-key").values_list("started_at", "hit")[:number]  # type: ignore[misc]
        return [Point(*row) for row in rows][::-1]

    def _had_sign(self, keys: Iterable[str]) -> dict[str, bool | None]:
        noted = Loaded.objects.filter(repository=self.sign.repository_id, session_key__in=list(keys))
        block = self._block()
        return {loaded.session_key: self._holds_sign(loaded, block) for loaded in noted}

    def _holds_sign(self, loaded: Loaded, block: dict[str, Any] | None) -> bool | None:
        """Where the hook can see no marker, as in a correction, the sign's file stands in for it."""
        is_hidden = block and (not block["ref"] or (block.get("is_bullet") and not loaded.sees_bullets))
        path = self.sign.found_in or self.sign.path
        if self.sign.ref in loaded.signs or ((is_hidden or self.sign.is_correction) and path in loaded.files):
            return True
        # Claude Code does not report that it read a subfolder's AGENTS.md.
        is_unreported = "/" in path and posixpath.basename(path).upper() == "AGENTS.MD"
        return False if loaded.from_start and not is_unreported else None

    def _block(self) -> dict[str, Any] | None:
        files = self.sign.repository.instruction_files.filter(path=self.sign.found_in)
        blocks = files.values_list("blocks", flat=True).first() or []
        return next((block for block in blocks if block["line"] == self.sign.found_at_line), None)


def count_by_period(points: Sequence[Point], applied_at: datetime) -> tuple[int, list[list[int]]]:
    """The days in a bar, and for each bar: its number, then its affected, clean and left-out sessions.

    Bar 0 starts at the moment when the sign was applied, so that no bar mixes before and since.
    """
    if not points:
        return 1, []
    offsets = [point.started_at - applied_at for point in points]
    span = max(*offsets, timedelta()) - min(*offsets, timedelta())
    days = next((days for days in DAYS_PER_BAR if span.days < days * MOST_BARS), max(DAYS_PER_BAR))
    numbers = [offset // timedelta(days=days) for offset in offsets]
    bars = {number: [number, 0, 0, 0] for number in range(min(*numbers, -1), max(*numbers, 0) + 1)}
    for number, point in zip(numbers, points, strict=True):
        bars[number][3 if point.had_sign is False else 1 if point.affected else 2] += 1
    return days, list(bars.values())
