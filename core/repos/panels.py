"""Lets an app add a card to a repository's page."""

from collections.abc import Callable

from django.http import HttpRequest

from core.repos.models import Repository

Panel = Callable[[HttpRequest, Repository], str]

PANELS: list[Panel] = []


def repository_panel(render: Panel) -> Panel:
    """Registers a function that returns rendered HTML, or "" if it has nothing to show."""
    PANELS.append(render)
    return render
