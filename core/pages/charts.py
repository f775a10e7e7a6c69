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
    """good, warning, bad, info, muted, other, special or violet; by default the palette's next."""
    reference: bool = False
    """Drawn as a dashed line over the others, such as a limit or the period before."""
    mark: Literal["", "crossRot", "triangle", "rectRot", "circle"] = ""
    """Drawn as single points of this shape, for events. Its values only place them."""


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
    named: bool = False
    """Its labels are names, not times, so none may be skipped. If they do not fit, the bars run across."""
    captions: Sequence[str] = field(default=())
    """For hundreds of narrow columns: each one's tooltip title. Such charts line up under one another."""

    @property
    def is_empty(self) -> bool:
        return not any(any(one.values) for one in self.series if not one.reference)

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "unit": self.unit,
            "stacked": self.stacked and self.kind == "bar",
            "labels": list(self.labels),
            "links": list(self.links),
            "marker": self.marker,
            "named": self.named,
            "captions": list(self.captions),
            "series": [
                {
                    "name": one.name,
                    "tone": one.tone,
                    "reference": one.reference,
                    "mark": one.mark,
                    "values": [None if v is None else float(v) for v in one.values],
                }
                for one in self.series
                if any(value is not None for value in one.values)
            ],
        }
