"""The levels of a sign's confidence. Clients use them too, so this needs no Django."""

from typing import Literal, get_args

Level = Literal["low", "medium", "high"]
LevelFilter = Literal["", "high", "medium", "low"]
"""As a filter offers them. Empty means any."""

LEVELS: tuple[Level, ...] = get_args(Level)
"""From the lowest to the highest."""
LOW, MEDIUM, HIGH = LEVELS
