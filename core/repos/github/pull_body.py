"""The body of Signbook's pull request. An agent's text in it cannot mention, link or close anything."""

import re
from collections.abc import Sequence

from core.repos.publishers import ListedDecision
from core.text.hidden import one_line, reveal
from core.text.redaction import redact
from core.text.wording import shortened

START, END = "<!-- signbook:start -->", "<!-- signbook:end -->"
INTRODUCTION = (
    "Decided in Signbook, which updates this pull request as more is decided.\n\n"
    "- **Merge or squash** to apply it. Wording that you change on this branch is kept.\n"
    "- **Delete a sign's block** to send that sign back to review.\n"
    "- **Close** to send every approved sign back to review."
)
# GitHub refuses a body over 65,536 characters. The rest is room for what people add.
LONGEST = 50_000
LONGEST_LINE, LONGEST_QUOTE = 200, 1200


def describe(items: Sequence[ListedDecision]) -> str:
    parts, length = [START, INTRODUCTION], len(INTRODUCTION)
    for place, item in enumerate(items):
        # Past half the room, quotes give way so that more items are at least named.
        section = _section(item, with_quotes=length < LONGEST / 2)
        length += len(section) + 2
        if length > LONGEST:
            parts.append(f"And {len(items) - place} more, which the changed files show.")
            break
        parts.append(section)
    return "\n\n".join([*parts, END])


def within(body: str, description: str) -> str:
    """`body` with Signbook's part replaced. What a person wrote around it stays."""
    before, started, rest = body.partition(START)
    if started and END in rest:
        return before + description + rest.rpartition(END)[2]
    return f"{body}\n\n{description}" if body.strip() else description


def _section(item: ListedDecision, *, with_quotes: bool) -> str:
    parts = [f"### {item.action} {_code(item.title)}"]
    if facts := [f"{label}: {_code(text)}" for label, text in item.facts.items() if text]:
        parts.append(" · ".join(facts) + (f" · [Open in Signbook]({item.url})" if item.url else ""))
    if with_quotes:
        parts += [f"**{label}**\n{_fenced(text)}" for label, text in item.quotes.items() if text.strip()]
    return "\n\n".join(parts)


def _code(text: str) -> str:
    line = shortened(one_line(reveal(redact(text))), LONGEST_LINE)
    ticks = _longer_than_any_in(line, at_least=1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _fenced(text: str) -> str:
    quote = shortened("\n".join(reveal(redact(text)).strip().splitlines()), LONGEST_QUOTE)
    fence = _longer_than_any_in(quote, at_least=3)
    return f"{fence}text\n{quote}\n{fence}"


def _longer_than_any_in(text: str, *, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])
