"""The person's environment, and on-or-off settings. The hook reads those too, so this needs no Django."""

import os

from core.errors import Refused

ON = ("1", "true", "yes", "on", "y", "ok")
OFF = ("0", "false", "no", "off", "n")

AS_STARTED: dict[str, str] = {}
"""The environment before the launcher and Django changed it, for running the person's own programs."""


def is_on(name: str, value: str) -> bool:
    """Reads the `value` of the setting `name`. Empty means off."""
    word = value.strip().lower()
    if word and word not in ON + OFF:
        raise Refused(f"{name} must be true or false (or 1 or 0), not {value!r}.")
    return word in ON


def debugging() -> bool:
    return is_on("SIGNBOOK_DEBUG", os.environ.get("SIGNBOOK_DEBUG", ""))
