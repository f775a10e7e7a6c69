"""Registers what this app offers to the others."""

from core.repos.panels import repository_panel
from core.repos.publishers import register_publisher
from core.repos.sources import register_source
from learnings.recorder import lessons
from learnings.signs.publish.publisher import PUBLISHER
from learnings.signs.sync.source import SOURCE
from learnings.signs.views.files import signs_card
from learnings.signs.views.patterns import SignLinks, patterns_of_sign
from learnings.signs.views.queue import sign_panel


def wire() -> None:
    register_source(SOURCE)
    register_publisher(PUBLISHER)
    repository_panel(signs_card)
    sign_panel(patterns_of_sign)
    lessons.register(SignLinks())
