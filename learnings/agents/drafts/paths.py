"""Lessons about places: the shell's folder, and paths that are missing, too large or ignored."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import ELSEWHERE, How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project, oldest_first, project_path
from learnings.agents.drafts.lessons import INTERPRETER, Lesson, fails_with, listed, rate
from learnings.signs.confidence import HIGH, MEDIUM

MANIFESTS = (
    *("package.json", "Cargo.toml", "go.mod", "pyproject.toml", "Makefile", "justfile", "Gemfile", "mix.exs"),
    *("composer.json", "pom.xml", "Package.swift"),
)
CD_FOR_CMD = re.compile(r"\bcd (?:/d |[A-Z]:\\)")
MOST_NAMED = 4
SESSIONS_FOR_A_GUESS = 3
"""Agents guess paths all the time. A guess that no rule prompts must recur this often to be worth a sign."""


def shell_folder(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A `cd` or a path that is right from the project's root, tried from somewhere else."""
    group = Mistakes(one for one in mistakes if _was_elsewhere(one, project))
    _, mended = group.commonest(lambda one: one.change and one.change.how is How.FOLDER)
    if group:
        yield Lesson(
            "shell folder",
            "Use absolute paths with cd",
            "The shell keeps its folder between commands. After one `cd`, a later `cd`, path or script that "
            "assumes the project's root is not found.",
            "Give `cd` an absolute path, and go back to the root before a command that expects it.",
            rate(group, mended),
            group,
            mended[-1] if mended else None,
            is_slight=len(group.sessions) < SESSIONS_FOR_A_GUESS,
            is_general=True,
        )


def windows_paths(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    lost = mistakes.caused_by(Cause.MISSING_FOLDER)
    group = Mistakes(one for one in lost if CD_FOR_CMD.search(one.failure.command))
    _, mended = group.commonest(lambda one: one.change and one.change.how is How.FOLDER)
    if group:
        yield Lesson(
            "windows paths",
            "On Windows, write paths for bash",
            "The shell is Git Bash, not cmd. It has no `cd /d`, and drops backslashes outside quotes.",
            "Write `cd C:/path/to/folder`, with forward slashes.",
            rate(group, mended),
            group,
            mended[-1] if mended else None,
        )


def working_folders(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A tool that was run where its project file, or its script, is not."""
    misplaced = Mistakes(
        one
        for one in mistakes.caused_by(*ELSEWHERE)
        if (one.cause is Cause.WRONG_FOLDER or _moved_to(one)) and not _was_elsewhere(one, project)
    )
    for program, group in misplaced.by(_tool):
        manifest = group.commonest(_manifest)[0] or ""
        holders = [path.removesuffix(manifest).rstrip("/") for path in project.ending_in(manifest)]
        used, mended = group.commonest(_moved_to)
        if "" in holders or not (used or holders) or (used and project.files and not project.has(used)):
            continue  # The root has the file by now, or no folder is known to be right.
        folders = sorted(holders or [used or ""], key=lambda folder: (folder != used, folder.count("/")))
        if len(folders) > MOST_NAMED and not used:
            continue
        first, *others = folders[:MOST_NAMED]
        where = "its package's folder" if others and not used else first
        also = (
            f" The others with a `{manifest}` are {listed([f'`{one}`' for one in others])}." if others else ""
        )
        name = program if manifest else group[-1].step.name
        yield Lesson(
            f"working folder {program}",
            f"Run {name} from {where}",
            f"The project's root has no `{manifest}`, so `{name}` fails there."
            if manifest
            else f"In the project's root, `{name}` {fails_with(group)}.",
            f"Run it in `{first}`, giving `cd` the absolute path.{also}",
            rate(group, mended, lasts=bool(holders) and manifest in MANIFESTS),
            group,
            mended[-1] if mended else None,
        )


def missing_paths(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A path that sessions keep looking for, with whichever tool. A missing folder stands for all in it."""
    for wrong, group in mistakes.caused_by(Cause.MISSING_PATH).by(lambda one: _first_missing(one, project)):
        right, mended = group.commonest(partial(_right_path, wrong, project))
        rule = _rule_naming(wrong, project)
        is_prompted = rule is not None
        if not right or len(group.sessions) < (2 if is_prompted else SESSIONS_FOR_A_GUESS):
            continue
        if not (is_prompted or mended.recurs):
            continue
        is_folder = any(_looked_for(one) != wrong for one in mended)
        yield Lesson(
            f"path {wrong}",
            f"Look in {right}, not {wrong}" if is_folder else f"Use {right}, not {wrong}",
            f"`{wrong}` does not exist, and sessions keep looking for it.",
            f"The files are in `{right}`." if is_folder else f"The path is `{right}`.",
            HIGH if mended.recurs and project.files else MEDIUM,
            group,
            mended[-1],
            avoid=rule or wrong,
            use=right,
            path=right,
        )


def large_files(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Files of one name count together, as a tool may write one for each piece of work."""
    by_name = mistakes.caused_by(Cause.TOO_LARGE).by(lambda one: posixpath.basename(_looked_for(one)))
    files = dict(islice(((name, ones) for name, ones in by_name if ones.recurs), MOST_NAMED))
    if not files:
        return
    group = oldest_first(one for ones in files.values() for one in ones)
    paths = [{_looked_for(one) for one in ones} for ones in files.values()]
    named = [f"`{min(found) if len(found) == 1 else name}`" for name, found in zip(files, paths, strict=True)]
    _, mended = group.commonest(lambda one: one.failure.fix is not None)
    yield Lesson(
        "large files",
        f"Read {listed(files) if len(files) <= 2 else 'the large files'} in parts",
        f"The Read tool refuses a file as large as {listed(named, 'or')}.",
        "Find the place with Grep, then read that range with `offset` and `limit`.",
        MEDIUM,
        group,
        mended[-1] if mended else None,
        path=posixpath.commonpath([path for found in paths for path in found]),
    )


def ignored_paths(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    staged = Mistakes(one for one in mistakes.caused_by(Cause.IGNORED_PATH) if " add " in one.failure.command)
    for path, group in staged.by(lambda one: project_path(one.found.subject)):
        if not project.has(path):  # Otherwise some of it is meant to be committed.
            yield Lesson(
                f"ignored {path}",
                f"Do not stage {path}",
                f"`.gitignore` excludes `{path}`, so `git add` fails when it is given a path there.",
                f"Leave `{path}` out when you stage files.",
                rate(group, Mistakes()),
                group,
            )


def _was_elsewhere(mistake: Mistake, project: Project) -> bool:
    """Whether what was not found is there from the root, and the shell is known to have been elsewhere."""
    change = mistake.change
    went_back = change is not None and change.how is How.FOLDER and change.new == "cd ."
    if mistake.cause is Cause.MISSING_FOLDER:
        folder = project_path(mistake.found.subject)
        is_there = project.has(folder) or (change is not None and change.explained and not _moved_to(mistake))
        return bool(folder) and is_there
    return went_back and mistake.cause in (Cause.MISSING_PATH, Cause.MISSING_SCRIPT, Cause.WRONG_FOLDER)


def _moved_to(mistake: Mistake) -> str:
    """The folder in which the same step then worked. Empty for the root."""
    change = mistake.change
    moves = re.findall(r"cd (\S+)", change.new) if change and change.how is How.FOLDER else []
    return project_path(moves[-1]) if moves else ""


def _tool(mistake: Mistake) -> str:
    """The program. If it was a script that was not found, such as `python manage.py`, that as well."""
    step = mistake.step
    if mistake.cause is not Cause.MISSING_PATH:
        return step.program
    paths, script = [project_path(word) for word in step.call[:2]], _looked_for(mistake)
    if not script or script not in paths or (paths.index(script) and not INTERPRETER.match(step.program)):
        return ""
    return " ".join(step.call[: paths.index(script) + 1])


def _manifest(mistake: Mistake) -> str:
    if mistake.cause is Cause.MISSING_PATH:
        return _looked_for(mistake)
    error = mistake.failure.error.lower()
    return next((name for name in MANIFESTS if name.lower() in error), "")


def _looked_for(mistake: Mistake) -> str:
    return project_path(mistake.found.subject if mistake.is_shell else mistake.failure.command)


def _first_missing(mistake: Mistake, project: Project) -> str:
    """The path down to its first part that the repository lacks. Empty if it is there, from some folder."""
    path = _looked_for(mistake)
    if not path or project.ending_in(path):
        return ""
    parts = path.split("/")
    starts = ("/".join(parts[:count]) for count in range(1, len(parts) + 1))
    return next(start for start in starts if not project.has(start)) if project.files else path


def _right_path(wrong: str, project: Project, mistake: Mistake) -> str:
    """What stands in the place of `wrong`, by the session's own fix or the error's suggestion."""
    path, fix, suggestion = _looked_for(mistake), mistake.failure.fix, mistake.found.suggestion
    if fix and fix.how == "changed":
        found = project_path(fix.new)
    else:
        found = project_path(posixpath.join(posixpath.dirname(path), suggestion)) if suggestion else ""
    below = path.removeprefix(wrong)
    is_there = project.has(found) or not project.files
    return found.removesuffix(below) if found and found.endswith(below) and is_there else ""


def _rule_naming(path: str, project: Project) -> str | None:
    """How a rule spells the path. It may leave out the first folders."""
    parts = path.split("/")
    endings = ("/".join(parts[start:]) for start in range(max(len(parts) - 1, 1)))
    return next((ending for ending in endings if project.rules_naming(ending)), None)
