"""Counts, dollars and shortened text, as people read them."""

from decimal import Decimal


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(amount: Decimal | None) -> str:
    """Formats an amount. Unknown cost, and cost under a cent, never read as $0.00."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
