"""Words the correction of a rule that causes a lesson's failure, where the new text is certain."""

import posixpath
import re
from collections.abc import Callable

from core.text.redaction import holds_secret
from learnings.agents.client.failures.likeness import resemble
from learnings.agents.drafts.evidence import Project
from learnings.agents.drafts.lessons import Lesson
from learnings.agents.drafts.weighing import FORBIDDING
from learnings.signs.confidence import HIGH, LOW
from learnings.signs.instructions.corrections import Correction, rows_of_rule
from learnings.signs.instructions.markdown import Document, rows_of
from learnings.signs.instructions.paths import is_expected, respelled
from learnings.signs.review.corrections import objection
from learnings.signs.review.fields import LONGEST

QUOTED = re.compile(r"`([^`]+)`")
MOST_LINES = 8
"""A correction is one run of lines. A mistake that is spread wider stays an ordinary draft."""
SHELLS = ("", "sh", "bash", "zsh", "shell", "console")
SAYS_TO_RUN = re.compile(r"(?:\b(?:run|with)|:)\W*$", re.I)
FOR_EVERY_COMMAND = re.compile(r"\b(?:always|all|every|prefix|wrap)\b", re.I)

Rewrite = Callable[[int, str], str | None]
"""Gives a row's line as it should be, or None if that is in doubt."""


def correction_for(lesson: Lesson, line: int, text: str, project: Project) -> Correction | None:
    """`line` is that of the rule which causes the lesson's failure, and `text` is its file."""
    document = Document(text)
    if lesson.confidence == LOW:
        return None
    if lesson.path:
        found = _rewritten(document, lambda row, old: _with_right_path(old, lesson, project))
    elif lesson.confidence != HIGH:
        return None
    elif lesson.avoid in "".join(document.lines[line - 1 : line]):
        shell = _shell_rows(document)
        found = _rewritten(document, lambda row, old: _with_right_command(old, lesson, is_shell=row in shell))
    else:
        found = _with_exception(document, line - 1, lesson)
    if not found or max(len(found.old_text), len(found.new_text)) > LONGEST["new_text"]:
        return None
    return None if holds_secret(f"{found.old_text}\n{found.new_text}") or objection(found, text) else found


def _rewritten(document: Document, rewrite: Rewrite) -> Correction | None:
    """Every line that has the mistake, so that none is left to cause it."""
    lines = document.lines
    changed = {row: new for row, old in enumerate(lines) if (new := rewrite(row, old)) != old}
    if not changed or None in changed.values() or max(changed) - min(changed) >= MOST_LINES:
        return None
    rows = range(min(changed), max(changed) + 1)
    # The mistake may be quoted as a warning, also under a line such as "# Wrong".
    warned = [
        *(lines[row] for row in changed),
        *(lines[row - 1] for row in changed if row in document.literal_rows),
    ]
    if any(FORBIDDING.search(one) or re.search(r"\b(?:wrong|bad)\b", one, re.I) for one in warned):
        return None
    return Correction.of(lines, rows, [changed.get(row) or lines[row] for row in rows])


def _with_right_path(line: str, lesson: Lesson, project: Project) -> str | None:
    """The rule may leave out the path's first folders. The right path is then spelled the same way."""
    left_out = lesson.key.removeprefix("path ").removesuffix(lesson.avoid)
    right = lesson.use.removeprefix(left_out)
    new = respelled(line, lesson.avoid, right)
    if new == line:
        return line
    is_renamed = posixpath.splitext(lesson.avoid)[0] == posixpath.splitext(right)[0]
    named = re.findall(rf"{re.escape(right)}(?:/[\w.-]*\w)*", new)
    is_certain = (
        (lesson.confidence == HIGH or is_renamed)
        and is_expected(lesson.avoid, line)
        and not re.search(rf"(?<![\w./-]){re.escape(right)}(?![\w/-]|\.\w)", line)
        and all(project.ending_in(path) for path in named)
    )
    return new if is_certain else None


def _with_right_command(line: str, lesson: Lesson, *, is_shell: bool) -> str | None:
    """Only where a command starts: in a fence of shell commands, or in a code span."""
    start, right = re.compile(rf"(^\s*(?:\$ )?|&& ){re.escape(lesson.avoid)}(?= |$)"), _same_job(lesson)

    def corrected(command: str) -> str:
        return start.sub(lambda found: found[1] + right, command)

    def corrected_span(span: re.Match[str]) -> str:
        # A program's bare name, as in "`pytest` fixtures", is no command unless the rule says to run it.
        is_command = " " in span[1] or SAYS_TO_RUN.search(line[: span.start()])
        return f"`{corrected(span[1])}`" if is_command else span[0]

    new = corrected(line) if is_shell else QUOTED.sub(corrected_span, line)
    return new if new == line or (right and right not in line.replace(lesson.avoid, "")) else None


def _shell_rows(document: Document) -> set[int]:
    fences = (token for token in document.tokens if token.type == "fence" and token.info.strip() in SHELLS)
    return {row for fence in fences for row in rows_of(fence)}


def _same_job(lesson: Lesson) -> str:
    """What can stand in the failing words' place, whatever follows them. Empty if nothing is known to."""
    if any(mistake.folder for mistake in lesson.mistakes):
        return ""  # The rule may be right in another folder.
    if lesson.wrapper:
        return lesson.avoid.removeprefix(f"{lesson.wrapper} ")
    (*start, wrong), (*new_start, right) = lesson.avoid.split(" "), lesson.use.split(" ")
    is_respelled = start == new_start and resemble(wrong, right)
    return lesson.use if right and (is_respelled or lesson.use.endswith(f" {lesson.avoid}")) else ""


def _with_exception(document: Document, row: int, lesson: Lesson) -> Correction | None:
    """Adds the exception to the end of a paragraph that asks for a wrapper in front of every command."""
    rows = rows_of_rule(document, row)
    rule = " ".join(document.lines[rows.start : rows.stop]).rstrip()
    program = lesson.avoid.removeprefix(f"{lesson.wrapper} ")
    is_that_rule = lesson.wrapper in QUOTED.findall(rule) and FOR_EVERY_COMMAND.search(QUOTED.sub("", rule))
    is_prose = row not in document.literal_rows and not rule.lstrip().startswith(("#", "|"))
    if not (is_that_rule and is_prose) or program in QUOTED.findall(rule) or rule.endswith(":"):
        return None
    stop = "" if rule.rstrip("*_").endswith((".", "!")) else "."
    exception = f"Exception: `{lesson.wrapper}` does not work with `{program}`, so run `{program}` directly."
    last = document.lines[rows[-1]].rstrip()
    return Correction.of(document.lines, rows[-1:], [f"{last}{stop} {exception}"])
