"""The data of a chart, as a view hands it to a template."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[Decimal | float | None]
    tone: str = ""
    """good, warning, bad, info, muted or other, where the colour has a meaning; else the palette's next."""
    reference: bool = False
    """Drawn as a dashed line over the others, such as a limit or the period before."""


@dataclass(frozen=True)
class Chart:
    """Drawn by {% chart %} and static/signbook/charts.js."""

    description: str
    labels: Sequence[str]
    series: Sequence[Series]
    kind: Literal["bar", "line"] = "bar"
    unit: Literal["", "$", "%"] = ""
    stacked: bool = True
    links: Sequence[str] = field(default=())
    """Where a click on each label's column leads."""
    marker: tuple[int, str] | None = None
    """An event: a vertical line before the column with this index, and its caption."""

    @property
    def is_empty(self) -> bool:
        return not any(any(one.values) for one in self.series)

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "unit": self.unit,
            "stacked": self.stacked and self.kind == "bar",
            "labels": list(self.labels),
            "links": list(self.links),
            "marker": self.marker,
            "series": [
                {
                    "name": one.name,
                    "tone": one.tone,
                    "reference": one.reference,
                    "values": [None if v is None else float(v) for v in one.values],
                }
                for one in self.series
            ],
        }
