"""Lessons from red checks. One red test is ordinary work, but the same complaint in many sessions is not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from learnings.agents.client.failures.classes import is_check
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.lessons import Lesson, listed, rate
from learnings.agents.protocol import FORMATTING
from learnings.privacy import shell
from learnings.privacy.shell import GAP, Step
from learnings.signs.confidence import HIGH, LOW, MEDIUM

SESSIONS_FOR_A_RULE = 3
MOST_RULES = 6
RULES_IN_A_TITLE = 3
FORMATS = re.compile(
    r"(?:^|[ :/_-])(?:fix|fmt|format|write|black|isort|gofmt|gofumpt|autocorrect|spotlessApply)\b|(?:^| )-w\b"
)
ONLY_CHECKS = re.compile(r"check|--diff| -l\b")
LINTS = re.compile(r"lint|check|ruff|flake8|rubocop|clippy|biome|vet|quality|verify|pre-commit")


def formatting(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    group = Mistakes(
        one for one in mistakes if any(found.rule == FORMATTING for found in one.failure.findings)
    )
    formatter, mended = group.commonest(_formatter)
    check, _ = group.commonest(_linter)
    if formatter and check and formatter != check:
        yield Lesson(
            "formatting",
            f"Run {formatter} before {check}",
            f"`{check}` fails on code that has not been formatted.",
            f"After editing, run `{formatter}` before `{check}`.",
            HIGH if len(mended.sessions) >= SESSIONS_FOR_A_RULE else rate(group, Mistakes()),
            group,
            mended[-1],
            use=formatter,
        )


def linter_rules(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """One lesson for all the rules that keep firing, since each sign takes room in every session."""
    broken: defaultdict[str, Mistakes] = defaultdict(Mistakes)
    for mistake in mistakes:
        for finding in mistake.failure.findings:
            broken[finding.rule].append(mistake)
    broken.pop(FORMATTING, None)
    ranked = sorted(broken, key=lambda rule: (-len(broken[rule].sessions), rule))[:MOST_RULES]
    rules = [rule for rule in ranked if len(broken[rule].sessions) >= SESSIONS_FOR_A_RULE]
    group = Mistakes(one for one in mistakes if any(found.rule in rules for found in one.failure.findings))
    check, _ = group.commonest(_linter)
    if not rules:
        return
    named = listed([rule.rpartition("/")[2] for rule in rules[:RULES_IN_A_TITLE]])
    lines = (f"- `{rule}`{_usual_message(rule, broken[rule])}" for rule in rules)
    yield Lesson(
        "linter rules",
        f"Write code that passes {named}",
        f"`{check or 'The linter'}` keeps failing on the same rules, which costs a round of edits each time.",
        "\n".join(["Avoid these findings as you write:", *lines]),
        MEDIUM if check else LOW,
        group,
        is_slight=True,
    )


def _name(step: Step) -> str:
    """The step without its paths, which belong to one occasion."""
    return " ".join(word for word in step.call if re.fullmatch(r"[\w:-]+|\./\w+", word))


def _linter(mistake: Mistake) -> str:
    """The check that was red, or the commit or push whose hook ran it."""
    steps = shell.work(mistake.failure.command)
    checks = [step for step in steps if is_check(step) and not _formats(step)]
    hooked = next((step.name for step in steps if step.name in ("git commit", "git push")), "")
    return next(
        (_name(step) for step in sorted(checks, key=lambda step: not LINTS.search(str(step)))), hooked
    )


def _formats(step: Step) -> bool:
    name = _name(step)
    return FORMATS.search(name) is not None and (
        not ONLY_CHECKS.search(name) or bool(re.search("fix|write", name))
    )


def _formatter(mistake: Mistake) -> str:
    """The formatter that ran before the check passed."""
    fix = mistake.failure.fix
    later = (step for command in ((*fix.between, fix.command) if fix else ()) for step in shell.work(command))
    tried = {_name(step) for step in shell.work(mistake.failure.command)}
    steps = (step for step in later if _formats(step) and step.program not in shell.HOUSEKEEPING)
    return next((_name(step) for step in steps if _name(step) not in tried), "")


def _usual_message(rule: str, mistakes: Mistakes) -> str:
    """The linter's commonest words for the rule, with a gap for those that differ between findings."""
    said = [found.message.split() for one in mistakes for found in one.failure.findings if found.rule == rule]
    openings = [next((word for word in words if word.rstrip(":").isalnum()), "") for words in said]
    commonest = Counter(openings).most_common(1)[0][0]
    alike = [words for words, opening in zip(said, openings, strict=True) if opening == commonest]
    counts = Counter(word for words in alike for word in set(words) if GAP not in word)
    usual = {word for word, count in counts.items() if count > max(1, 0.7 * len(alike))}
    best = max(alike, key=lambda words: (len(usual.intersection(words)), -len(words)))
    text = re.sub(f"{GAP}(?: {GAP})+", GAP, " ".join(word if word in usual else GAP for word in best))
    text = text.partition(f": {GAP}")[0].strip(f" {GAP}:.,").replace("`", "'")
    return f": {text}" if len(text.replace(GAP, "").split()) >= 3 else ""
