"""Redacts the parts of a learning record or a sign's source that an agent or a script reports."""

import re
from collections.abc import Mapping
from typing import Any

from learnings.privacy import commands, output, words
from learnings.privacy.lines import LONGEST_LINE, Scrubber
from learnings.privacy.shell import GAP

LABEL = re.compile(r"type|phase|tool|session|timestamp|category|\w+_(?:id|at)")
PATH = re.compile(r"file|path|files_\w+")
COMMAND = re.compile(r"command|cmd")
CONTENTS = re.compile(r"contents?|source|snippet|diff|patch|prompt|(?:old|new)_string")
ACCOUNT = re.compile(r"action|pattern|prevention_rule")
LONGEST_ACCOUNT_LINES = 200


def redacted(section: Mapping[str, Any]) -> dict[str, Any]:
    """Each value by its key. Text under a key that the format does not know is treated as output."""
    command = section.get("command")
    return {
        key: _value(str(key), item, command if isinstance(command, str) else "")
        for key, item in section.items()
    }


def _value(key: str, item: Any, command: str) -> Any:
    if isinstance(item, Mapping):
        return redacted(item)
    if isinstance(item, list | tuple):
        if COMMAND.fullmatch(key) or key in ("args", "argv"):
            return commands.outline(" ".join(map(str, item)))
        return [_value(key, inner, command) for inner in item]
    if type(item) is int and words.ends_with_secret(key):
        return GAP
    return _text(key, item, command) if isinstance(item, str) and item and not LABEL.fullmatch(key) else item


def _text(key: str, item: str, command: str) -> str:
    if CONTENTS.fullmatch(key):
        return GAP
    if COMMAND.fullmatch(key):
        return commands.outline(item)
    if PATH.fullmatch(key) and "\n" not in item:
        return words.safe_path(words.relative(item[:LONGEST_LINE], ""))
    if ACCOUNT.fullmatch(key):
        return _account(item)
    if key.isupper() or words.names_secret(key):
        return commands.value_of(key, item)
    return output.log(item, command)


def _account(text: str) -> str:
    """What an agent says that it did, or advises. Only the values and commands in it change."""
    scrubber = Scrubber()
    lines = text.splitlines()[:LONGEST_ACCOUNT_LINES]
    return "\n".join(scrubber.scrub_prose(line) for line in lines)
