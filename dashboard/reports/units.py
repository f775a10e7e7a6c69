"""How each kind of value reads. JSON and CSV carry the values themselves."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any

from core.text.hidden import reveal
from core.text.wording import dollars

NOTHING = "\N{EN DASH}"
SPANS = ((86400, "d"), (3600, "h"), (60, "min"))
SIZES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


class Unit(StrEnum):
    TEXT = "text"
    BADGE = "badge"
    URL = "url"
    DAY = "day"
    COUNT = "count"
    NUMBER = "number"
    TOKENS = "tokens"
    DOLLARS = "dollars"
    SHARE = "share"
    PROGRESS = "progress"
    SECONDS = "seconds"

    @property
    def is_number(self) -> bool:
        return self not in (Unit.TEXT, Unit.BADGE, Unit.URL, Unit.DAY, Unit.PROGRESS)

    def show(self, value: Any) -> str:
        return NOTHING if value is None else WORDING.get(self, _text)(value)


def ratio(part: Decimal | int | None, whole: Decimal | int | None) -> Decimal | None:
    return round(Decimal(part or 0) / whole, 4) if whole else None


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _text(value: object) -> str:
    return reveal(str(value))


def _share(share: Decimal) -> str:
    # 99.6% of a budget has not reached it.
    return f"{int(share * 1000) / 10}%" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:,.0%}"


def _seconds(seconds: Decimal | float) -> str:
    size, name = next(((size, name) for size, name in SPANS if seconds >= size * 1.5), (1, "s"))
    return f"{seconds / size:,.1f}".removesuffix(".0") + f" {name}"


def _tokens(tokens: int) -> str:
    return next((f"{tokens / size:,.1f}{name}" for size, name in SIZES if tokens >= size), str(tokens))


WORDING: dict[Unit, Callable[[Any], str]] = {
    Unit.DAY: lambda day: f"{short_day(day)} {day.year}",
    Unit.COUNT: "{:,}".format,
    Unit.NUMBER: "{:,.2f}".format,
    Unit.TOKENS: _tokens,
    Unit.DOLLARS: dollars,
    Unit.SHARE: _share,
    Unit.PROGRESS: _share,
    Unit.SECONDS: _seconds,
}
