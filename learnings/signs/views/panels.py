"""Lets other modules add a section to the sign that is open in the queue."""

from collections.abc import Callable

from django.http import HttpRequest

from learnings.signs.models import Sign

Panel = Callable[[HttpRequest, Sign], str]

PANELS: list[Panel] = []


def sign_panel(render: Panel) -> Panel:
    """Registers a function that returns rendered HTML, or "" if it has nothing to show."""
    PANELS.append(render)
    return render
