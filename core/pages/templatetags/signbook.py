"""The tags and filters of `{% load signbook %}`."""

import json
import re
from datetime import datetime, timedelta

import nh3
from django import template
from django.utils import formats, timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince, timeuntil
from markdown_it import MarkdownIt

from core.pages.charts import Chart
from core.text.hidden import reveal
from core.text.wording import count, dollars, duration

# Raw HTML, images, link targets and link definitions stay visible as text: a reviewer must see
# everything that an agent will read.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
PARSER.disable(["image", "link", "reference", "heading", "lheading", "entity"])
TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "strong", "ul"}
TABLE_TAGS = {"table", "tbody", "td", "th", "thead", "tr"}


def render_markdown(text: str) -> SafeString:
    return mark_safe(nh3.clean(PARSER.render(reveal(text)), tags=TAGS | TABLE_TAGS))


register = template.Library()
register.filter("markdown", render_markdown)
register.filter("reveal", lambda value: reveal(str(value)))
register.filter("dollars", dollars)
register.filter("count", count)
register.filter("duration", duration)


@register.filter
def code_spans(text: str) -> SafeString:
    """Plain text in which only `backticks` mean something."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(reveal(text))))


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """A mapping's items. In a template, `mapping.items` would give the value of a key called "items"."""
    return list(mapping.items())


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    now = timezone.now()
    if abs(now - moment) < timedelta(minutes=1):
        words = "just now" if moment <= now else "within a minute"
    else:
        words = f"{timesince(moment, depth=1)} ago" if moment < now else f"in {timeuntil(moment, depth=1)}"
    exact = formats.date_format(timezone.localtime(moment), "j M Y, H:i:s T")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.simple_tag
def badge(text: object, tone: str = "") -> SafeString:
    """`tone` is good, warning, bad or info."""
    return format_html('<span class="sb-badge {}">{}</span>', tone, text)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def chart(chart: Chart, height: int = 240) -> SafeString:
    return format_html(
        '<div class="sb-chart" style="height: {}px">'
        '<canvas role="img" aria-label="{}" data-chart="{}"></canvas></div>',
        height,
        chart.description,
        json.dumps(chart.as_json()),
    )
