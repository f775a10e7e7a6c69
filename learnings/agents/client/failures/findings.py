"""Reads which linter rules a red check's output names, and whether it complains of formatting."""

import re
from collections import Counter
from collections.abc import Iterable

from learnings.agents.protocol import FORMATTING, MOST_FINDINGS, Finding
from learnings.privacy import words
from learnings.privacy.lines import Author, Scrubber

MOST_CHARS = 100_000
MESSAGE_CHARS = 160
RULE = re.compile(r"[@\w][\w/@:.-]{1,80}")
PLACE = r":(?<=\S:)\d+(?::\d+)?"
"""The line and column after a file's name."""
# Each starts with a fixed character, such as a line break for `^`, which makes the search many times faster.
REPORTS = (
    rf"{PLACE}: (?!.*\bwarning:)(?P<message>.+) \((?P<rule>[a-z][a-z\d_-]+)\)$",  # golangci-lint, SwiftLint
    rf"{PLACE}: (?P<rule>[A-Z]{{1,4}}\d{{3,4}}):? (?:\[\*\] )?(?P<message>.+)(?<!\))$",  # flake8, Ruff
    r"\n(?P<rule>[A-Z]{1,4}\d{3,4}) (?:\[\*\] )?(?P<message>.+)\n *-->",  # Ruff
    r"\n +\d+:\d+ +error +(?P<message>.+?)  +(?P<rule>[@\w/-]+)$",  # ESLint
    r"\n\d+:\d+ +Error: (?P<message>.+?)  +(?P<rule>[@\w/-]+)$",  # next lint
    rf"{PLACE} (?P<rule>lint/\w+/\w+).*\n\s*[×✖] (?P<message>.+)",  # Biome  # noqa: RUF001
    r"\n *[×x] [\w-]+\((?P<rule>[\w-]+)\): (?P<message>.+)",  # Oxlint  # noqa: RUF001
    rf"{PLACE}: [CWE]: (?:\[\w+\] )?(?P<rule>[A-Z]\w+/\w+): (?P<message>.+)",  # RuboCop
    r"\nerror: (?P<message>.+)\n(?: .*\n|\d.*\n){1,12}? *= help: \S* ?.*clippy/\S*#(?P<rule>\w+)",  # Clippy
    r"\^-*\^? (?P<rule>SC\d{4})(?: \(\w+\))?: (?P<message>.+)",  # ShellCheck
    rf"{PLACE} (?:error )?(?P<rule>MD\d{{3}})/\S+ (?P<message>[^\[\n]+)",  # markdownlint
    # Of a type checker's codes, those that are about habits. The others are ordinary mistakes.
    rf"{PLACE}: error: (?P<message>.+?)  \[(?P<rule>no-untyped-\w+|no-any-return|type-arg|unused-ignore)\]",
    r"error (?P<rule>TS(?:6133|6196|7006|1484|2835)): (?P<message>.+)",
)
UNFORMATTED = (
    r"would reformat|would be reformatted|formatter would|code style issues|not (?:properly )?formatted"
    r"|needs? (?:to be )?(?:re)?formatt|^diff in \S+|files were modified by this hook|imports are incorrectly"
    r"|organizeimports|format violations|--check-formatted"
)
FORMATTER_RULES = frozenset({"gofmt", "gofumpt", "goimports", "gci", "golines", "prettier/prettier", "I001"})
NO_RULES = frozenset({"typecheck", "E999", "E902"})
"""The code does not compile."""


def findings(output: str, scrubber: Scrubber) -> tuple[Finding, ...]:
    """The rules that were broken most often first, each with its first message."""
    output = "\n" + output[:MOST_CHARS]
    counts: Counter[str] = Counter()
    messages: dict[str, str] = {}
    for report in REPORTS:
        for found in re.finditer(report, output, re.M):
            rule = FORMATTING if found["rule"] in FORMATTER_RULES else found["rule"]
            counts[rule] += 1
            messages.setdefault(rule, "" if rule == FORMATTING else found["message"])
    if re.search(UNFORMATTED, output.lower(), re.M):
        counts[FORMATTING] += 1
    named = [
        Finding(rule, messages.get(rule, "")) for rule, _ in counts.most_common() if rule not in NO_RULES
    ]
    return redacted(named[:MOST_FINDINGS], scrubber)


def redacted(found: Iterable[Finding], scrubber: Scrubber) -> tuple[Finding, ...]:
    """A message can quote the code, so only its known words stay."""
    return tuple(
        Finding(one.rule, scrubber.scrub(one.message[:MESSAGE_CHARS], Author.UNKNOWN)[:MESSAGE_CHARS])
        for one in found
        if RULE.fullmatch(one.rule) and words.is_name(one.rule)
    )
