"""Lessons from errors of no known kind, which several sessions mended in much the same way."""

import re
from collections.abc import Iterator
from functools import cache

from learnings.agents.client.failures import signals
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.harmless import Remedy, put_in, remedy_in
from learnings.agents.drafts.lessons import Lesson, error_of, in_common, name_of, rate
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.fingerprint.masking import mask

SESSIONS_UNEXPLAINED = 3
"""A remedy that the error does not ask for may be a coincidence, so this many must have met the error."""
LEAST_ALIKE = 0.6
"""The share of words that two errors must have in common to count as one."""
ERRORS_TRIED = 20

COMPILES_NOT = re.compile(r"error TS\d|\[(?:build|setup) failed\]")
PASSES_BY_ITSELF = re.compile(
    r"EAI_AGAIN|ENOTFOUND|ECONNRESET|ETIMEDOUT|resolve host|reach host|network|rate limit|\b50[234]\b", re.I
)


def remedies(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    lasting = Mistakes(
        one for one in mistakes if one.step.words and not PASSES_BY_ITSELF.search(one.failure.error)
    )
    words_of = cache(lambda one: set(mask(error_of(one)).split()))

    def with_error_of(mistake: Mistake, among: Mistakes) -> Mistakes:
        return Mistakes(one for one in among if _are_alike(words_of(mistake), words_of(one)))

    remedy_of = {one: remedy for one in lasting if (remedy := remedy_in(one))}
    for _, tried in Mistakes(remedy_of).by(lambda one: remedy_of[one].gist):
        clusters = ((one, with_error_of(one, tried)) for one in reversed(tried[-ERRORS_TRIED:]))
        typical, mended = max(clusters, key=lambda cluster: len(cluster[1].sessions))
        if not mended.recurs:
            continue
        remedy, _ = mended.commonest(remedy_of.get)
        group = with_error_of(typical, lasting)
        is_usual = 2 * len(mended.sessions) >= len({one.session for one in group if one.failure.fix})
        if remedy and is_usual:
            # An error that names no cause is like any other, so only the remedy's own sessions count.
            yield from _advise(remedy, mended if _is_vague(typical) else group, mended)


def _advise(remedy: Remedy, group: Mistakes, mended: Mistakes) -> Iterator[Lesson]:
    is_explained = any(one.failure.fix and one.failure.fix.explained for one in mended)
    if not is_explained and len(group.sessions) < SESSIONS_UNEXPLAINED:
        return
    example = next(one for one in reversed(mended) if remedy_in(one) == remedy)
    name = name_of(mended)
    if remedy.is_a_step:
        called, _ = mended.commonest(lambda one: one.step.name if " " in one.step.name else "")
        name = name if " " in name else called or example.step.program
        title, solution = f"Run {remedy.words} before {name}", f"To avoid that, run `{remedy.words}` first."
    else:
        name, call = name or example.step.program, in_common(Mistakes([*mended, example]))
        joint, _, words = remedy.words.partition(" ")
        # A folder or an exported variable does not show in the call.
        shows = example.change and example.change.how in (How.ARGUMENTS, How.LAUNCHER)
        how = f"as `{call}`" if shows else f"{joint} `{words}`"
        with_value, same = mended.commonest(lambda one: put_in(one, How.ARGUMENTS))
        if with_value and with_value.startswith(words) and len(same) == len(mended):
            words = with_value
        title, solution = f"Run {name} {joint} {words}", f"To avoid that, run it {how}."
    yield Lesson(
        f"remedy {remedy.gist}",
        title,
        f"`{name}` can fail with `{_common_error(mended)}`.",
        solution,
        rate(group, mended),
        group,
        example,
        use=remedy.words if remedy.is_a_step else "",
        is_slight=is_explained and not remedy.is_a_step,
    )


def _are_alike(one: set[str], other: set[str]) -> bool:
    """Whether two errors are the same but for a few words, such as the name of a file or a field."""
    return bool(one) and len(one & other) >= LEAST_ALIKE * len(one | other)


def _is_vague(mistake: Mistake) -> bool:
    is_a_red_test = signals.is_red(mistake.failure.error) and not COMPILES_NOT.search(mistake.failure.error)
    return is_a_red_test or fingerprint(mistake.failure.error).vague


def _common_error(mistakes: Mistakes) -> str:
    """The latest error, without the words that no other session's has."""
    latest = mistakes[-1]
    others = {word for one in mistakes if one.session != latest.session for word in error_of(one).split()}
    words = [word if word in others else "..." for word in error_of(latest).split()]
    return re.sub(r"\.\.\.(?: \.\.\.)+", "...", " ".join(words))
