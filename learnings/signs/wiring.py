"""Registers what this app offers to the others."""

from core.repos.publishers import register_publisher
from core.repos.sources import register_source
from learnings.recorder.patterns import sign_links
from learnings.signs import patterns
from learnings.signs.publish.publisher import PUBLISHER
from learnings.signs.sync.source import SOURCE


def wire() -> None:
    register_source(SOURCE)
    register_publisher(PUBLISHER)
    sign_links.register(
        sign_links.SignLinks(patterns.signs_by_pattern, patterns.copy_links, patterns.move_links)
    )
