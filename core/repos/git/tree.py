"""The files of one commit in a mirror, downloaded when they are first read."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import dirname

from core.errors import Refused
from core.repos.git.mirror import FILE_MODE, LINK_MODE, SUBMODULE_MODE, Mirror
from core.text import limits

LONGEST_LINK = 4096


class Tree:
    """`links` and the read methods run git, so keep them out of transactions."""

    def __init__(self, mirror: Mirror, commit: str) -> None:
        self.mirror, self.commit = mirror, commit
        self._entries = mirror.list_tree(commit)
        self._read: dict[str, bytes] = {}

    @cached_property
    def files(self) -> dict[str, str]:
        """Path to blob id, for ordinary files only."""
        return {
            path: blob
            for path, (mode, blob) in self._entries.items()
            if mode not in (LINK_MODE, SUBMODULE_MODE)
        }

    @cached_property
    def submodules(self) -> list[str]:
        return [path for path, (mode, _) in self._entries.items() if mode == SUBMODULE_MODE]

    @cached_property
    def links(self) -> dict[str, str]:
        """Path to what the symbolic link says."""
        contents, _ = self.read_many(path for path, (mode, _) in self._entries.items() if mode == LINK_MODE)
        return {path: text[:LONGEST_LINK].decode(errors="replace") for path, text in contents.items()}

    def read(self, path: str) -> bytes | None:
        """None if there is no such ordinary file."""
        if path not in self.files:
            return None
        if path not in self._read:
            contents, too_large = self.read_many([path])
            if too_large:
                raise Refused(f"{path}: {limits.too_large(too_large[path])}")
            self._read |= contents
        return self._read[path]

    def read_many(self, paths: Iterable[str]) -> tuple[dict[str, bytes], dict[str, int]]:
        """The contents, and the size of each file that is over the limit."""
        blobs = {path: self._entries[path][1] for path in paths}
        sizes = self.mirror.measure_blobs(set(blobs.values()))
        contents = self.mirror.read_blobs(
            [blob for blob, size in sizes.items() if size <= limits.MAX_FILE_BYTES]
        )
        return (
            {path: contents[blob] for path, blob in blobs.items() if blob in contents},
            {path: sizes[blob] for path, blob in blobs.items() if blob not in contents},
        )

    def mode_of(self, path: str) -> str:
        return self._entries[path][0] if path in self._entries else FILE_MODE

    def obstacle_to_writing(self, path: str) -> str:
        """Why a file at `path` would replace something else or leave the tree; empty if it would not."""
        if any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")) or not path.isprintable():
            return f"{path} is not a plain path inside the repository."
        if path in self.files:
            return ""
        for candidate in (path, *map(str, PurePosixPath(path).parents)):
            if candidate in self._entries:
                kind = {LINK_MODE: "a symbolic link", SUBMODULE_MODE: "a submodule"}.get(
                    self.mode_of(candidate), "a file"
                )
                return f"{path} cannot be written, because {candidate} is {kind}."
        if path in self._folders:
            return f"{path} cannot be written, because it is a folder."
        return ""

    @cached_property
    def _folders(self) -> set[str]:
        innermost = map(PurePosixPath, {dirname(path) for path in self._entries})
        return {str(folder) for inner in innermost for folder in (inner, *inner.parents)}
