"""What a report is asked. Pages keep it in the URL, and the API and the command use the same names."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal

from django.utils import timezone
from ninja import Schema
from pydantic import Field, ValidationError

from core.errors import Refused
from dashboard.rollups.periods import DAY, Period
from learnings.signs.confidence import LevelFilter

DEFAULT_DAYS = 90
EARLIEST, LATEST = date(2000, 1, 1), date(2099, 12, 31)
NONE = "(none)"
"""Asks for the rows that have no project, model, reviewer or type."""
DATES = ("days", "since", "until")
SHARED = (*DATES, "repo", "project", "model", "reviewer")

Name = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]
Day = Annotated[date, Field(ge=EARLIEST, le=LATEST)]


class Filters(Schema):
    days: Annotated[int, Field(ge=1, le=3660)] | None = None
    since: Day | None = None
    until: Day | None = None
    repo: Name = ""
    project: Name = ""
    model: Name = ""
    reviewer: Name = ""

    # These narrow only the tables of single rows, to which figures drill down.
    type: Name = ""
    part: Literal[
        "", "operations", "merged", "open", "abandoned", "sessions", "apart", "covered", "replaced"
    ] = ""
    work: Literal["", "first", "retry", "refinement", "rework"] = ""
    cost: Literal["", "unknown"] = ""
    attempts: Annotated[int, Field(ge=1, le=10**6)] | None = None
    order: Literal["", "cost", "time"] = ""
    decision: Literal["", "approved", "rejected"] = ""
    confidence: LevelFilter = ""
    age: Literal["", "day", "week", "month", "quarter", "older"] = ""

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> "Filters":
        try:
            return cls(
                **{name: values[name] for name in cls.model_fields if values.get(name) not in (None, "")}
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise Refused(f"The filter {first['loc'][0]} cannot be used: {first['msg']}.") from error

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def period(self) -> Period:
        until = self.until or timezone.localdate()
        since = self.since or until - DAY * ((self.days or DEFAULT_DAYS) - 1)
        if since > until:
            raise Refused(f"The period starts on {since}, which is after its end on {until}.")
        return Period(since, until)
