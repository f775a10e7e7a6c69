"""Lessons about a repository's branches and its rules for commits."""

import re
from collections.abc import Iterator

from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import COMMIT_RULE, Mistakes, Project
from learnings.agents.drafts.harmless import put_in
from learnings.agents.drafts.lessons import Lesson, rate

MOST_RULES = 4
CONVENTIONAL = "start the subject with its type, as in `fix: …` or `feat(scope): …`"


def branches(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    trunks = mistakes.caused_by(Cause.MISSING_BRANCH)
    for wrong, group in trunks.by(lambda one: re.sub(r"^origin/|\.\..*", "", one.found.subject)):
        _, mended = group.commonest(lambda one: put_in(one, How.ARGUMENTS))
        if (right := project.default_branch) and right != wrong:
            yield Lesson(
                f"branch {wrong}",
                f"The default branch is {right}, not {wrong}",
                f"There is no branch `{wrong}`, so git commands that name it fail.",
                f"Compare with, and branch from, `{right}`.",
                rate(group, mended, lasts=True),
                group,
                mended[-1] if mended else None,
            )


def protected_branch(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Another branch's rules may be about what is pushed, such as signatures, and not about where."""
    trunk = project.default_branch
    refused = mistakes.caused_by(Cause.PROTECTED_BRANCH)
    group = Mistakes(
        one for one in refused if one.found.subject == trunk and _wants_review(one.failure.error)
    )
    if group:
        yield Lesson(
            "protected branch",
            f"Do not push to {trunk}",
            f"`{trunk}` is protected, and takes changes only through a pull request.",
            "Commit on a branch of its own, push that, and open a pull request.",
            rate(group, Mistakes()),
            group,
        )


def commit_messages(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """commitlint's rules that more than one session broke."""
    broken: dict[str, Mistakes] = {}
    for mistake in mistakes:
        for said, rule in COMMIT_RULE.findall(mistake.failure.error):
            advice = CONVENTIONAL if rule in ("type-empty", "subject-empty") else said
            broken.setdefault(advice, Mistakes()).append(mistake)
    rules = [advice for advice, ones in broken.items() if ones.recurs][:MOST_RULES]
    group = Mistakes(one for one in mistakes if any(one in broken[advice] for advice in rules))
    if rules:
        yield Lesson(
            "commit messages",
            "Write commit messages that pass commitlint",
            "A hook checks each commit's message, and refuses the commit if it breaks a rule.",
            f"Follow Conventional Commits: {'; '.join(rules)}.",
            rate(group, Mistakes()),
            group,
        )


def _wants_review(error: str) -> bool:
    return re.search(r"pull request|review", error, re.I) is not None
