"""Registers what this app offers to the others."""

from core.repos.panels import repository_panel
from core.repos.publishers import register_publisher
from core.repos.sources import register_source
from learnings.recorder.patterns import sign_links
from learnings.signs import patterns
from learnings.signs.publish.publisher import PUBLISHER
from learnings.signs.sync.source import SOURCE
from learnings.signs.views.files import signs_card
from learnings.signs.views.patterns import patterns_of_sign, signs_of_pattern
from learnings.signs.views.queue import sign_panel


def wire() -> None:
    register_source(SOURCE)
    register_publisher(PUBLISHER)
    repository_panel(signs_card)
    sign_panel(patterns_of_sign)
    sign_links.register(
        sign_links.SignLinks(
            signs_of_pattern, patterns.signs_by_pattern, patterns.copy_links, patterns.move_links
        )
    )
