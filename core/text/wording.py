"""Counts, dollars, durations and shortened text, as people read them."""

from decimal import Decimal

DURATIONS = ((86400, "d"), (3600, "h"), (60, "min"))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(amount: Decimal | None) -> str:
    """Formats an amount. Unknown cost, and cost under a cent, never read as $0.00."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


def at_least(amount: Decimal | None, is_low: bool) -> str:
    """Formats an amount, and says if the true one is higher."""
    return marked_low(dollars(amount), is_low and amount is not None)


def marked_low(figure: str, is_low: bool) -> str:
    """Says of a formatted figure, in any unit, if the true one is higher."""
    return f"at least {figure}" if is_low else figure


def duration(seconds: Decimal | float) -> str:
    size, name = next(((size, name) for size, name in DURATIONS if seconds >= size * 1.5), (1, "s"))
    return f"{seconds / size:,.1f}".removesuffix(".0") + f" {name}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def loss(amount: Decimal | None, seconds: int) -> str:
    """What mistakes cost, such as "$1.20 and 4 min". Empty if that is not known."""
    return "" if amount is None else dollars(amount) + (f" and {duration(seconds)}" if seconds else "")
