"""Notes which instruction files and signs a session has loaded. It reads them at once, as they may change."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from core.text.limits import MAX_FILE_BYTES
from learnings.agents.client.address import Address
from learnings.agents.client.hook import folder, spool
from learnings.agents.client.hook.events import HookEvent
from learnings.agents.client.hook.guards import local_copy

MARKER = re.compile(r"<!-- signbook:sign id=(\S+)(?: escaped)? -->[ \t]*$", re.M)
CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`", re.M | re.S)
IMPORT = re.compile(r"(?<!\S)@([\w./~-]*\w)")
SCOPED_RULE = re.compile(r"---\n(?:(?!---\n).*\n)*?paths *:")
IMPORT_DEPTH = 5


class Checkout:
    def __init__(self, start: str) -> None:
        self.start = _real(Path(start))
        upwards = [self.start, *self.start.parents]
        self.top = next((place for place in upwards if (place / ".git").exists()), self.start)
        self.folders = upwards[: upwards.index(self.top) + 1]

    def loaded_at_launch(self) -> list[Path]:
        files = self._named("CLAUDE.md", ".claude/CLAUDE.md") or self._named("AGENTS.md")
        rules = (rule for place in self.folders for rule in (place / ".claude/rules").rglob("*.md"))
        return files + [rule for rule in rules if not SCOPED_RULE.match(_text(rule))]

    def loaded_by_codex(self) -> list[Path]:
        """In each folder, an override replaces AGENTS.md."""
        files = self._named("AGENTS.md", "AGENTS.override.md")
        return list({file.parent: file for file in files}.values())

    def describe(self, files: Iterable[Path], depth: int = IMPORT_DEPTH) -> dict[str, list[str]]:
        """The paths and sign ids in these files and their imports. Nothing outside the checkout is read."""
        texts = dict(self._with_imports(files, depth))
        return {
            "files": sorted(file.relative_to(self.top).as_posix() for file in texts),
            "signs": sorted({unquote(ref) for text in texts.values() for ref in MARKER.findall(text)}),
        }

    def _named(self, *names: str) -> list[Path]:
        return [place / name for place in self.folders for name in names if (place / name).is_file()]

    def _with_imports(self, files: Iterable[Path], depth: int) -> Iterator[tuple[Path, str]]:
        seen: set[Path] = set()
        for _ in range(depth + 1):
            found = {real for real in map(_real, files) if real.is_relative_to(self.top)} - seen
            seen |= found
            texts = {file: text for file in found if (text := _text(file))}
            yield from texts.items()
            files = [
                file.parent / name
                for file, text in texts.items()
                for name in IMPORT.findall(CODE.sub("", text))
            ]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def _text(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            return ""
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def note_start(event: HookEvent, address: Address) -> None:
    if not event.notes.read("root"):
        event.notes.write("root", event.text("cwd") or event.root)
    checkout = Checkout(event.root)
    if event.is_from_codex:
        folder.write(folder.path(folder.RUN_BY_CODEX), time.strftime("%Y-%m-%d %H:%M"))
        loaded = checkout.describe(checkout.loaded_by_codex(), depth=0)  # It follows no import.
    else:
        loaded = checkout.describe(checkout.loaded_at_launch())
    spool.add(event, address, "loaded", loaded | {"from_start": True, "sees_bullets": True})
    local_copy.fetch(event, address)
    spool.send_in_background()


def note_file(event: HookEvent, address: Address) -> None:
    """Spools a file that was loaded later. It is sent with the upload at the end of the turn."""
    loaded = Checkout(event.root).describe([Path(event.root, event.text("file_path"))])
    if loaded["files"]:
        replacing = f"{event.session} {event.text('file_path')} {loaded}"
        spool.add(event, address, "loaded", loaded, replacing=replacing)
