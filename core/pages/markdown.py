"""Untrusted Markdown as safe HTML."""

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from core.text.hidden import reveal

# Raw HTML, images, link targets and link definitions stay visible as text: a reviewer must see
# everything that an agent will read.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
PARSER.disable(["image", "link", "reference", "heading", "lheading", "entity"])
TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "strong", "ul"}
TABLE_TAGS = {"table", "tbody", "td", "th", "thead", "tr"}


def render_markdown(text: str) -> SafeString:
    return mark_safe(nh3.clean(PARSER.render(reveal(text)), tags=TAGS | TABLE_TAGS))
