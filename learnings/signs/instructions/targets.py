"""Finds the file that a sign's target means: one that agents will load, and that Signbook may write."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

CLAUDE, AGENTS = "CLAUDE.md", "AGENTS.md"
ROOT_FILE = CLAUDE
"""The target of a sign that names none."""
SIGNS_RULES_FILE = ".claude/rules/signs.md"
MOST_LINK_HOPS = 40
LONGEST_TARGET = 1024
RULES_FILE = re.compile(r"(?:^|/)\.claude/rules/.+\.md\Z", re.I | re.ASCII)
OWN_FOLDERS = re.compile(r"(?:^|/)\.claude(?:/rules(?:/.*)?)?\Z")
VENDORED = re.compile(
    r"(?:^|/)[._]*(?:vendor(?:ed|s)?|(?:third|3rd)[-_]?party|extern(?:als?)?|deps|node_modules"
    r"|bower_components|site-packages|venv|pods|fixtures|test[-_]?data)_*/",
    re.I,
)
ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|file:|\$\{?\w+|%\w+%")
ELSEWHERE = re.compile(
    r"(?:home|users|root|mnt|tmp|var|opt|private|workspaces?)/[^/]+/|(?:.*/)?\.?(?:work)?trees/[^/]+/", re.I
)


@dataclass(frozen=True)
class Layout:
    """As much of a repository's tree as targets depend on."""

    files: frozenset[str] = frozenset()
    """Instruction files, and symlinks that are named like one."""
    folders: frozenset[str] = frozenset()
    links: dict[str, str] = field(default_factory=dict)
    submodules: frozenset[str] = frozenset()
    imports: dict[str, list[str]] = field(default_factory=dict)
    """What each instruction file imports, as it is written there."""
    generator_lines: dict[str, int | None] = field(default_factory=dict)
    """The line where an instruction file says that a tool generates it."""
    resolved: dict[str, "Target"] = field(default_factory=dict, init=False, compare=False)
    """What `resolve_target` has found so far. Thousands of signs share a few targets."""

    @classmethod
    def of(cls, paths: Iterable[str], links: Mapping[str, str], submodules: Iterable[str]) -> "Layout":
        modules = frozenset(submodules)
        everything = {*paths, *links, *modules}
        folders: set[str] = set()
        for path in everything:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        files = frozenset(filter(is_instruction_file, everything - modules))
        return cls(files, frozenset(folders), dict(links), modules)

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> "Layout":
        files, folders, modules = (
            frozenset(value.get(key, ())) for key in ("files", "folders", "submodules")
        )
        links, imports, lines = (dict(value.get(key, {})) for key in ("links", "imports", "generator_lines"))
        return cls(files, folders, links, modules, imports, lines)

    def to_json(self) -> dict[str, Any]:
        return {
            "files": sorted(self.files),
            "folders": sorted(self.folders),
            "links": dict(sorted(self.links.items())),
            "submodules": sorted(self.submodules),
            "imports": self.imports,
            "generator_lines": self.generator_lines,
        }

    def has_folder(self, path: str) -> bool:
        return not path or path in self.folders

    def file_in_any_case(self, folder: str, name: str) -> str | None:
        path = posixpath.join(folder, name)
        return path if path in self.files else self._files_by_lower_name.get((folder, name.lower()))

    def folder_in_any_case(self, path: str) -> str | None:
        return path if path in self.folders else self._folders_by_lower_path.get(path.lower())

    def warning_about(self, path: str) -> str:
        """Why agents may never read a sign in this real file. Empty if they will."""
        if line := self.generator_lines.get(path):
            return (
                f"{path} says at line {line} that a tool generates it, and that tool's next run drops "
                f"any sign there. Put signs in the tool's source, or in a file such as {SIGNS_RULES_FILE}."
            )
        return "" if not path or path in self._loaded else _why_not_loaded(path, self)

    def is_loaded(self, path: str) -> bool:
        """Whether Claude Code ever loads this real file, which need not exist yet."""
        return path in self._loaded or not _why_not_loaded(path, self)

    def is_read_by_codex(self, path: str) -> bool:
        """Whether an AGENTS.md leads to this real file. Codex reads no other name, and follows no import."""
        named = (one for one in (*self.links, path) if posixpath.basename(one) == AGENTS)
        return any(resolve_links(one, self.links) == path for one in named)

    def is_read_by_codex_at_root(self, path: str) -> bool:
        """Codex loads no AGENTS.md below the folder in which it starts, even when it works there."""
        return resolve_links(AGENTS, self.links) == path

    def is_loaded_at_start(self, path: str) -> bool:
        """A folder's file loads only once a file there is read, unless one at the root imports it."""
        return path in self._reached_from(
            one for one in (*self.files, path) if not scope_of(posixpath.dirname(one))
        )

    @cached_property
    def _loaded(self) -> set[str]:
        return self._reached_from(self.files)

    def _reached_from(self, files: Iterable[str]) -> set[str]:
        """The real files that Claude Code loads: by their own name, through a link, or as an import."""
        loaded: set[str] = set()
        ahead = [path for path in files if not _why_not_loaded(path, self)]
        while ahead:
            real = resolve_links(ahead.pop(), self.links)
            if real and real not in loaded:
                loaded.add(real)
                ahead += [posixpath.join(posixpath.dirname(real), one) for one in self.imports.get(real, ())]
        return loaded

    @cached_property
    def _files_by_lower_name(self) -> dict[tuple[str, str], str]:
        paths = sorted(self.files, reverse=True)
        return {(posixpath.dirname(path), posixpath.basename(path).lower()): path for path in paths}

    @cached_property
    def _folders_by_lower_path(self) -> dict[str, str]:
        return {path.lower(): path for path in sorted(self.folders, reverse=True)}


@dataclass(frozen=True)
class Target:
    path: str = ""
    """The real file to write. Empty if there is a refusal."""
    exists: bool = False
    proposed: bool = False
    """The path is only the best match, and a reviewer has to confirm it."""
    note: str = ""
    refusal: str = ""


class _Refused(Exception):
    pass


def is_instruction_file(path: str) -> bool:
    parts = path.lower().split("/")
    if ".git" in parts or ".." in parts:
        return False
    return parts[-1] in (CLAUDE.lower(), AGENTS.lower()) or RULES_FILE.search(path) is not None


def resolve_links(path: str, links: Mapping[str, str]) -> str | None:
    """`path` with every symlink followed; the root is "". None if it leaves the tree or never arrives."""
    if path.startswith("/"):
        return None
    done: list[str] = []
    ahead, hops = path.split("/")[::-1], 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not done:
                return None
            done.pop()
        elif part not in ("", "."):
            link = links.get("/".join([*done, part]))
            if link is None:
                done.append(part)
                continue
            hops += 1
            if hops > MOST_LINK_HOPS or re.match(r"/|[A-Za-z]:[/\\]", link):
                return None
            ahead += link.split("/")[::-1]
    return "/".join(done)


def resolve_target(target: str, layout: Layout) -> Target:
    if target not in layout.resolved:
        layout.resolved[target] = _target(target, layout)
    return layout.resolved[target]


def _target(target: str, layout: Layout) -> Target:
    path = target.strip().replace("\\", "/")
    try:
        if len(path) > LONGEST_TARGET or not path.isprintable():
            raise _Refused("The target is too long, or holds a character that cannot be seen.")
        if ".git" in path.lower().split("/"):
            raise _Refused(f"{path} is inside .git, which is never written.")
        if _is_from_elsewhere(path, layout):
            return _proposal(path, layout)
        return _resolve(path, layout)
    except _Refused as refusal:
        return Target(refusal=str(refusal))


def target_for_copy(path: str, layout: Layout) -> str:
    """Where a sign from another repository's `path` goes: the closest file that agents will read it in."""
    for target in (path or CLAUDE, posixpath.join(scope_of(posixpath.dirname(path)), CLAUDE), CLAUDE):
        found = resolve_target(target, layout)
        is_there = found.exists or (found.path and target == CLAUDE)
        if is_there and not found.proposed and not layout.warning_about(found.path):
            return target
    return SIGNS_RULES_FILE


def _why_not_loaded(path: str, layout: Layout) -> str:
    """Why agents would not load a file with this name in this place. Empty if they would."""
    folder, name = posixpath.split(path)
    if rules := RULES_FILE.search(path):
        inside = rules[0].lstrip("/").split("/", 2)[2]
        proper = f"{path[: rules.start()]}/.claude/rules/{inside[:-3]}.md".lstrip("/")
    else:
        proper = posixpath.join(folder, AGENTS if name.lower() == AGENTS.lower() else CLAUDE)
        scope = scope_of(folder)
        above = (_claude_file(one, layout) for one in (scope, *_folders_above(scope)))
        claude = next((one for one in above if one and one.endswith(CLAUDE)), None)
        if claude and proper.endswith(AGENTS):
            return (
                f"Claude Code does not load {path}, because there is a {claude}. "
                f"Import it from a {CLAUDE}, or put signs in {posixpath.join(scope, CLAUDE)}."
            )
    return "" if path == proper else f"Agents do not load {path} on Linux. Rename it to {proper}."


def scope_of(folder: str) -> str:
    """The folder that instructions are for: `api` for `api`, `api/.claude` and `api/.claude/rules`."""
    return OWN_FOLDERS.sub("", folder)


def _is_from_elsewhere(path: str, layout: Layout) -> bool:
    """Whether the path seems to come from another machine or checkout, or has a folder in the wrong case."""
    if ABSOLUTE.match(path):
        return path.partition("/")[0] not in layout.folders
    real = resolve_links(path, layout.links)
    if real is None or layout.has_folder(real) or layout.has_folder(folder := posixpath.dirname(real)):
        return False
    is_elsewhere = ELSEWHERE.match(real) and not layout.has_folder(scope_of(folder))
    return bool(is_elsewhere or layout.folder_in_any_case(folder))


def _proposal(path: str, layout: Layout) -> Target:
    """The best match in this repository for a path from elsewhere."""
    parts = [part for part in posixpath.normpath(path).split("/") if part]
    is_file = is_instruction_file("/".join(parts[-64:]))
    folders, name = (parts[:-1], parts[-1]) if is_file else (parts, CLAUDE)
    folder, is_whole = _best_folder(folders, layout)
    if not is_file and not is_whole and not path.endswith("/"):
        raise _Refused(_not_instructions(path))
    if not is_whole and (rules := RULES_FILE.search(whole := "/".join(parts))):
        folder, _ = _best_folder(whole[: rules.start()].split("/"), layout)
        name = rules[0].lstrip("/")
    match = posixpath.join(folder, name)
    found = _resolve(match if is_instruction_file(match) else posixpath.join(folder, CLAUDE), layout)
    note = f"{path} is not a path in this repository. The best match is {found.path}"
    return replace(found, proposed=True, note=note + ("." if found.exists else ", which will be created."))


def _best_folder(parts: list[str], layout: Layout) -> tuple[str, bool]:
    """The longest run of `parts` that is a folder here, and whether it runs to their end."""
    best = (0, False, "")
    for start in range(len(parts)):
        for stop in range(start + 1, len(parts) + 1):
            run = "/".join(parts[start:stop])
            real = resolve_links(run, layout.links) or run
            folder = real if real in layout.submodules else layout.folder_in_any_case(real)
            if folder is None:
                break
            # One name in the middle of a path, such as `dev` or `app`, matches by chance too often.
            if stop == len(parts) or stop - start > 1:
                best = max(best, (stop - start, stop == len(parts), folder))
    return best[2], best[1]


def _resolve(path: str, layout: Layout) -> Target:
    folder, name = _folder_and_name(path, layout)
    chosen, reason = _choose(folder, name, layout)
    real = _followed(chosen, layout)
    exists = real in layout.files
    if not exists:
        _check_can_be_created(real, layout)
    if real != chosen:
        reason = f"{chosen} is a link to {real}, so the sign goes there."
    elif not reason and exists and real != posixpath.normpath(path):
        reason = f"The sign goes to {real}."
    note = reason if exists else f"{reason} {real} will be created.".lstrip()
    return Target(real, exists, note=note)


def _folder_and_name(path: str, layout: Layout) -> tuple[str, str]:
    """The real folder, and the name asked for in it. A folder as target means its CLAUDE.md."""
    if resolve_links(path, {}) is None:
        raise _Refused(f"{path} leads out of the repository.")
    whole = resolve_links(path, layout.links)
    if whole is not None:
        _check_outside_submodules(whole, path, layout)
        if layout.has_folder(whole) or path.endswith("/"):
            return whole, CLAUDE
    parent, name = posixpath.split(path)
    folder = resolve_links(parent, layout.links)
    if folder is None:
        raise _Refused(f"{parent} is a link that leads out of the repository or in a circle.")
    if not any(is_instruction_file(named) for named in (path, posixpath.join(folder, name), whole or "")):
        raise _Refused(_not_instructions(path))
    return folder, name


def _choose(folder: str, name: str, layout: Layout) -> tuple[str, str]:
    """The file that agents load for this name in this folder, and why if that is a surprise."""
    asked = posixpath.join(folder, name)
    found = layout.file_in_any_case(folder, name)
    if found or name.lower() not in (CLAUDE.lower(), AGENTS.lower()) or RULES_FILE.search(asked):
        return found or asked, ""
    scope = scope_of(folder)
    if claude := _claude_file(scope, layout):
        return claude, ""
    if name.lower() == AGENTS.lower():
        return posixpath.join(folder, AGENTS), ""
    if loaded := _agents_file_switched_off(scope, layout):
        agents = layout.file_in_any_case(scope, AGENTS) or posixpath.join(scope, AGENTS)
        return (
            agents,
            f"A new {CLAUDE} would stop agents from loading {loaded}, so the sign goes to {agents}.",
        )
    return posixpath.join(folder, CLAUDE), ""


def _agents_file_switched_off(scope: str, layout: Layout) -> str | None:
    """An AGENTS.md of the team's own that a new CLAUDE.md in this folder would switch off."""
    above = {scope, *_folders_above(scope)}
    for path in sorted(path for path in layout.files if posixpath.basename(path).lower() == AGENTS.lower()):
        home = scope_of(posixpath.dirname(path))
        holders = {home, *_folders_above(home)}
        is_own_below = scope in holders and not VENDORED.search(path.removeprefix(scope))
        if (home in above or is_own_below) and not any(_claude_file(one, layout) for one in above | holders):
            return path
    return None


def _claude_file(folder: str, layout: Layout) -> str | None:
    hidden = resolve_links(posixpath.join(folder, ".claude"), layout.links)
    beside = layout.file_in_any_case(folder, CLAUDE)
    return beside or (None if hidden is None else layout.file_in_any_case(hidden, CLAUDE))


def _folders_above(folder: str) -> Iterator[str]:
    while folder:
        folder = posixpath.dirname(folder)
        yield folder


def _followed(path: str, layout: Layout) -> str:
    real = resolve_links(path, layout.links)
    if real is None:
        raise _Refused(f"{path} is a link that leads out of the repository or in a circle.")
    _check_outside_submodules(real, path, layout)
    if not is_instruction_file(real):
        raise _Refused(
            _not_instructions(path if real == path else f"{path} is a link to {real or '.'}, which")
        )
    return real


def _check_can_be_created(path: str, layout: Layout) -> None:
    folder, name = posixpath.split(path)
    if not layout.has_folder(scope := scope_of(folder)):
        raise _Refused(f"The folder {scope} does not exist in the repository.")
    if layout.folder_in_any_case(path):
        raise _Refused(f"{path} is a folder, not a file.")
    if resolve_links(_choose(folder, name, layout)[0], layout.links) != path:
        raise _Refused(f"The target is a link to {path}, which does not exist.")


def _check_outside_submodules(real: str, path: str, layout: Layout) -> None:
    for folder in (real, *_folders_above(real)):
        if folder in layout.submodules:
            raise _Refused(f"{path} is inside the submodule {folder}, which is another repository.")


def _not_instructions(path: str) -> str:
    return f"{path} is not an instruction file. Signs go only to {CLAUDE}, {AGENTS} or .claude/rules/*.md."
