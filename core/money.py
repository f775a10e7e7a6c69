"""Dollars in the database. SQLite would add up a DecimalField as floats."""

from decimal import Decimal
from typing import Any

from django.db import models

PLACES = 9


class DollarsField(models.Field[Decimal | None, Decimal | None]):
    """A Decimal, stored as whole billionths of a dollar so that sums are exact. Null is unknown."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(null=True, editable=False)
        super().__init__(*args, **kwargs)

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def to_python(self, value: Any) -> Decimal | None:
        return None if value is None else Decimal(str(value))

    def get_prep_value(self, value: Any) -> int | None:
        amount = value if isinstance(value, Decimal) else self.to_python(value)
        return None if amount is None else round(amount.scaleb(PLACES))

    def from_db_value(self, value: int | Decimal | None, *_: Any) -> Decimal | None:
        return None if value is None else Decimal(value) / 10**PLACES


def as_stored(amount: Decimal | None) -> Decimal | None:
    """Rounds as the database will, so that a total made in Python equals the one made in SQL."""
    return None if amount is None else round(amount, PLACES)
