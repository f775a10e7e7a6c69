"""Writes record files, `patterns.json` and `prevention-rules.md`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from core.text.decoding import decode
from core.text.hidden import one_line

DECODER = json.JSONDecoder(strict=False)
KEY = re.compile(r'[\s{,]*?([ \t]*)("(?:[^"\\]|\\.)*")\s*:\s*', re.DOTALL)
MARKDOWN = re.compile(r"(`[^`]+`)|[\\`*_\[\]<>&#|~]|(?<!\w)@[\w./~-]+")
RULES_HEADING = """# Prevention rules

<!-- Written by Signbook from this repository's learning records. Edits here are overwritten. -->
"""


def json_file(value: Any) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def with_members(data: bytes, members: Mapping[str, Any]) -> bytes:
    """A JSON object's file with these top-level members set, and every other byte as it was."""
    file = decode(data)
    text = file.text
    for key, value in members.items():
        spans = list(_members(text))
        indent = spans[0][1] if "\n" in text.strip() else None
        written = json.dumps(value, indent=indent, ensure_ascii=file.encoding_for_new_text == "ascii")
        written = written.replace("\n", file.newline + (indent or ""))
        if found := [span for span in spans if span[0] == key]:
            start, end = found[-1][2:]
        else:
            start = end = spans[-1][3]
            written = f',{" " if indent is None else file.newline + indent}"{key}": {written}'
        text = text[:start] + written + text[end:]
    return file.encode(text)


def prevention_rules(patterns: Iterable[Mapping[str, Any]]) -> bytes:
    """One section for each row of get_patterns that has a rule."""
    sections = [RULES_HEADING]
    for row in patterns:
        if row["prevention_rule"]:
            times = "once" if row["occurrences"] == 1 else f"{row['occurrences']} times"
            category = (
                "" if row["category_suggested"] or not row["category"] else f" Category: {row['category']}."
            )
            sections.append(
                f"## {_plain(row['pattern'])}\n\n**Rule**: {_plain(row['prevention_rule'])}\n\n"
                f"Seen {times}, last on {row['last_seen'][:10]}.{category}\n"
            )
    return "\n".join(sections).encode()


def _members(text: str) -> Iterator[tuple[str, str, int, int]]:
    """Each top-level member's key and indentation, and where its value starts and ends."""
    position = 0
    while key := KEY.match(text, position):
        position = DECODER.raw_decode(text, key.end())[1]
        yield DECODER.decode(key[2]), key[1], key.end(), position


def _plain(text: str) -> str:
    """One line that Markdown shows as typed. A bare @path would be an import for an agent."""

    def escape(found: re.Match[str]) -> str:
        return found[1] or (f"`{found[0]}`" if found[0][0] == "@" else "\\" + found[0])

    return MARKDOWN.sub(escape, one_line(text))
