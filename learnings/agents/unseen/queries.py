"""Finds the signs that Codex never sees, with the cause and the way out."""

import posixpath
import shlex
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from core.repos.models import Repository
from learnings.agents.protocol import Agent
from learnings.signs.instructions.targets import AGENTS, CLAUDE, resolve_target, scope_of
from learnings.signs.models import Backlog, Sign, Status

CODEX_READS_BYTES = 32 * 1024


@dataclass(frozen=True)
class Obstacle:
    """What keeps signs in one file from Codex."""

    file: str
    cause: str
    way_out: str
    command: str = ""
    """Does what `way_out` says, from the repository's root."""


class CodexView:
    """A repository's instruction files as Codex reads them."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self.layout = repository, Backlog.of(repository).layout
        self._last_line_read = cache(self._find_cut)

    @cached_property
    def sessions(self) -> int:
        return self.repository.sessions.filter(agent=Agent.CODEX).count()

    def unseen(self) -> dict[Obstacle, list[Sign]]:
        """The approved and applied signs. None are listed where nobody uses Codex."""
        found = defaultdict(list)
        signs = self.repository.signs.filter(status__in=[Status.APPROVED, Status.APPLIED])
        for sign in signs.defer("entry_text").order_by("ref") if self.sessions else ():
            if obstacle := self.obstacle_to(sign):
                found[obstacle].append(sign)
        return dict(found)

    def obstacle_to(self, sign: Sign) -> Obstacle | None:
        file = sign.found_in or sign.path
        if not file:
            return None
        if not self.layout.is_read_by_codex(file):
            return self._unread(file)
        if not self.layout.is_read_by_codex_at_root(file):
            cause = f"Codex does not read {file} when it starts at the repository's root."
            return Obstacle(file, cause, self._move_to_root())
        last = self._last_line_read(file)
        if last is None or (sign.found_in and sign.found_at_line <= last):
            return None
        cause = f"Codex reads only the first 32 KB of {file}, down to line {last:,}."
        return Obstacle(file, cause, "Shorten the file, or raise project_doc_max_bytes in Codex's settings.")

    def shared_target(self, target: str) -> str:
        """For a new sign: the folder's AGENTS.md if Codex is in use and Claude Code loads that file too."""
        agents = posixpath.join(scope_of(posixpath.dirname(target)), AGENTS)
        found = resolve_target(agents, self.layout)
        is_shared = self.layout.is_read_by_codex(found.path) and not self.layout.warning_about(found.path)
        return agents if is_shared and self.sessions else target

    def _unread(self, file: str) -> Obstacle:
        cause = f"Codex does not read {file}."
        is_roots = posixpath.basename(file) == CLAUDE and not scope_of(posixpath.dirname(file))
        if is_roots and AGENTS not in self.layout.files:
            way_out = f"Commit {AGENTS} as a link to it, and both agents read one file."
            return Obstacle(file, cause, way_out, shlex.join(["ln", "-s", file, AGENTS]))
        return Obstacle(file, cause, self._move_to_root())

    def _move_to_root(self) -> str:
        way_out = (
            f"Put signs in the root's {AGENTS}: change a draft's target, and move a written block by hand."
        )
        if not self.layout.is_loaded(AGENTS):
            way_out += f" Add the line @{AGENTS} to {CLAUDE}, so that Claude Code reads it too."
        return way_out

    def _find_cut(self, file: str) -> int | None:
        """None if Codex reads the file to its end."""
        texts = self.repository.instruction_files.filter(path=file, gone_at=None).values_list(
            "text", flat=True
        )
        data = (texts.first() or "").encode()
        return data.count(b"\n", 0, CODEX_READS_BYTES) if len(data) > CODEX_READS_BYTES else None
