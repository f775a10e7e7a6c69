"""A lesson, and how the rules that find lessons word and rate them.

A wrong draft costs more than a missing one. So each lesson states only what its own sessions show.
"""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile

from learnings.agents.client.failures.causes import diagnose
from learnings.agents.client.failures.excerpts import NO_MESSAGE
from learnings.agents.drafts.evidence import Mistake, Mistakes
from learnings.privacy.output import EXIT_CODE
from learnings.privacy.shell import GAP, Step
from learnings.privacy.words import is_known
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.signs.confidence import HIGH, LOW, MEDIUM

LONGEST_ERROR = 140
MOST_WORDS_IN_AN_EXAMPLE = 4
SESSIONS_WITHOUT_A_FIX = 3
"""With no fix to advise, a lesson can only say what not to do. It takes this many sessions to be worth it."""
LINE_START = re.compile(
    r"^(?:\(eval\)|\S*sh)(?::(?: line)? ?\d+)?: ?(?:eval: )?"
    r"|^npm (?:error|ERR!) (?:enoent )?|^E +|^\S+(?::\d+|\([\d,]+\)): "
)
INTERPRETER = re.compile(r"(?:python[\d.]*|node|ruby|php|bash|sh)(?= |$)")
TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)/")


@dataclass(frozen=True)
class Lesson:
    key: str
    """The same whenever this mistake is found, however the lesson is worded by then."""
    title: str
    problem: str
    solution: str
    confidence: str
    mistakes: Mistakes
    """Those that show this very lesson."""
    example: Mistake | None = None
    """One that the advice mended."""
    avoid: str = ""
    use: str = ""
    """The command or path that it warns of, and the one that it advises."""
    path: str = ""
    """The file that it is about. A lesson about the shell has none."""
    is_slight: bool = False
    """Whether it is worth a sign only if it is common, having no fix or an obvious one."""
    is_general: bool = False
    """Whether it is a habit that holds in any project, which a team may not want in its own file."""
    wrapper: str = ""
    """A program that it says to leave out in front of another."""


def rate(
    mistakes: Mistakes, mended: Mistakes, worked_in: Collection[str] = (), *, lasts: bool = False
) -> str:
    """High takes a retry that the error explains, and no session in which the same call worked.

    `mended` are the mistakes that the advice mended. `lasts` says that one occasion is enough to go by.
    """
    if not (mistakes.recurs or (lasts and mended)) or len(worked_in) > len(mistakes.sessions):
        return LOW
    if worked_in:
        return MEDIUM if mistakes.recurs else LOW
    is_explained = any(one.failure.fix and one.failure.fix.explained for one in mended)
    return HIGH if is_explained and (lasts or mended.recurs) else MEDIUM


def is_lasting_program(mistake: Mistake) -> bool:
    """Not one that the session has just built or written."""
    return bool(mistake.step.words) and not TEMPORARY.match(mistake.step.program)


def is_unmended(mistakes: Mistakes) -> bool:
    """Only then can a lesson say that something does not exist, and not that it needs something else."""
    return len(mistakes.sessions) >= SESSIONS_WITHOUT_A_FIX and not any(one.failure.fix for one in mistakes)


def is_typo(wrong: str, right: str) -> bool:
    """The same letters in another order, which the next session will not repeat."""
    wrong, right = (re.sub(r"[\W_]", "", text.rpartition(" ")[2]) for text in (wrong, right))
    return wrong != right and sorted(wrong) == sorted(right)


def fails_with(mistakes: Mistakes) -> str:
    """Such as "fails with `jq: command not found`", for the error that most of the sessions saw."""
    line, _ = mistakes.commonest(error_of)
    return f"fails with `{line}`" if line else "fails"


def error_of(mistake: Mistake) -> str:
    """The error's key line, without what differs between two occasions."""
    lines = [line for line in mistake.failure.error.splitlines() if not EXIT_CODE.match(line)]
    telling = (line for line in lines if mistake.found.cause and diagnose(line).cause is mistake.found.cause)
    line = next(telling, None) or fingerprint("\n".join(lines)).line
    line = in_general(LINE_START.sub("", line), mistake).replace("`", "'").replace(GAP, "...")
    sentence = re.split(r"(?<=[a-z]{3})\. (?=[A-Z])", line)[0].rstrip(".: ")
    return "" if line == NO_MESSAGE else textwrap.shorten(sentence, LONGEST_ERROR, placeholder=" ...")


def name_of(mistakes: Mistakes) -> str:
    """The program and subcommands that the failing steps all start with, such as `python manage.py test`."""
    starts = [takewhile(re.compile(r"(?!-)[\w./:-]+").fullmatch, one.step.call[:3]) for one in mistakes]
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*starts, strict=False))
    return " ".join(words[0] for words in shared)


def in_common(mended: Mistakes) -> str:
    """The call that worked, with only the words that mended it or that it had in every session."""
    made = [(one, one.change) for one in mended if one.change]
    calls = [in_general(str(change.worked), one).split() for one, change in made]
    kept = set(calls[0]).intersection(*calls) | set(made[-1][1].new.split())
    words = [word if word in kept and GAP not in word else "..." for word in calls[-1]]
    return re.sub(r"(?: \.\.\.)+", " ...", " ".join(words))


def as_in(step: Step) -> str:
    """An example to end a sentence with, if the step is short and holds nothing of one occasion."""
    words = [word for word in step.words if word != "--"]
    is_general = all(re.fullmatch(r"[a-z:-]+", word) and is_known(word) for word in words)
    return f", as in `{step}`" if is_general and 1 < len(words) <= MOST_WORDS_IN_AN_EXAMPLE else ""


def in_general(text: str, mistake: Mistake) -> str:
    """With a placeholder for the session's branch. One named `docs` cannot be told from the word."""
    if re.search(r"[-/_\d]", branch := mistake.failure.branch):
        text = re.sub(rf"(?<![\w-]){re.escape(branch)}(?![\w/-])", "<branch>", text)
    return re.sub(r"(current branch |(?:--set-upstream|-u) origin )[^\s`']+", r"\1<branch>", text)


def listed(items: Collection[str], joint: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {joint} {last}" if first else last
