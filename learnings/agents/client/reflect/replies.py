"""The shape of a model's reply, and reading one that may not have that shape."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from core.errors import Refused
from core.text.decoding import storable
from core.text.wording import shortened

OBJECT_START = re.compile(r'\{\s*"')


class Suggestion(Struct):
    """A lesson as the model gave it. None of it has been checked."""

    title: str
    problem: str
    solution: str
    quote: str
    more_quotes: list[str] | None = None
    ignored_rule: str | None = None


class Reply(Struct):
    suggestions: list[Suggestion]
    malformed: int
    leads: list[str]


def _object(**properties: Any) -> dict[str, Any]:
    """OpenAI's structured output needs every key to be required, and no others allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
LESSON = _object(title=TEXT, problem=TEXT, solution=TEXT, quote=TEXT, more_quotes=TEXTS, ignored_rule=TEXT)
SCHEMA = json.dumps(_object(lessons={"type": "array", "items": LESSON}, leads=TEXTS))


def read_reply(text: str, model: str) -> Reply:
    """Takes the last object that has `lessons`, since models put fences and thoughts around their answer."""
    for start in reversed(list(OBJECT_START.finditer(text))):
        with suppress(ValueError, RecursionError):
            found = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
            if isinstance(found.get("lessons"), list):
                return _reply(json.loads(storable(json.dumps(found, ensure_ascii=False))))
    if not text.strip():
        raise Refused(f"{model} gave no answer. Run it again, or name another model with --with.")
    cause = 'JSON that is broken or has no "lessons" list' if OBJECT_START.search(text) else "words, not JSON"
    raise Refused(
        f"{model} answered with {cause}: “{excerpt(text)}”. Run it again, or name another model with --with."
    )


def excerpt(text: str) -> str:
    return shortened(" ".join(text.split()), 300)


def _reply(found: dict[str, Any]) -> Reply:
    suggestions = []
    for lesson in found["lessons"]:
        with suppress(msgspec.ValidationError):
            suggestions.append(msgspec.convert(lesson, Suggestion))
    leads = found["leads"] if isinstance(found.get("leads"), list) else []
    malformed = len(found["lessons"]) - len(suggestions)
    return Reply(suggestions, malformed, [lead for lead in leads if isinstance(lead, str)])
