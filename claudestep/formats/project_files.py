"""A project's spec.md and configuration.yml, in their ClaudeStep and ClaudeChain forms."""

import re
from dataclasses import dataclass, field

import yaml

from claudestep.formats.names import task_hash
from core.text import limits
from core.text.decoding import NotText, decode, storable, text_of
from core.text.problems import Problem
from core.text.redaction import redact

TASK_LINE = re.compile(r"\s*- \[([ xX])\](.+)")
NEAR_MISS = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[[ xX]?\]\s+\S")


@dataclass(frozen=True)
class SpecTask:
    index: int
    description: str
    hash: str
    ticked: bool


def read_spec(data: bytes) -> tuple[list[SpecTask] | None, list[Problem]]:
    """Numbers tasks as ClaudeChain does, which includes checkboxes in code fences. None if there are none."""
    try:
        decoded = decode(data)
    except NotText as error:
        return None, [Problem(None, str(error), unread=True)]
    lines = storable(decoded.text).split("\n" if "\n" in decoded.text else "\r")
    tasks: list[SpecTask] = []
    problems: list[Problem] = []
    for number, line in enumerate(lines, start=1):
        if found := TASK_LINE.fullmatch(line):
            description = found[2].strip()
            tasks.append(
                SpecTask(len(tasks) + 1, redact(description), task_hash(description), found[1] != " ")
            )
            if not description:
                problems.append(Problem(number, "This task has no description. It was counted."))
        elif NEAR_MISS.match(line):
            problems.append(
                Problem(number, "This checkbox is not a task: a task starts with exactly `- [ ]`.")
            )
    if decoded.bom and TASK_LINE.fullmatch(lines[0]):
        problems.append(
            Problem(1, "A byte order mark hides this task from ClaudeChain. It was counted here.")
        )
    if not tasks:
        return None, [
            *problems,
            Problem(None, "The file has no task. Write each as `- [ ] Task`.", unread=True),
        ]
    return tasks, problems


REVIEWER_CAPACITY = 2
PROJECT_CAPACITY = 1
STALE_DAYS = 7
SPELLINGS = {key.lower(): key for key in ("assignee", "reviewers", "baseBranch", "stalePRDays", "maxOpenPRs")}

Members = dict[str, yaml.Node]


@dataclass(frozen=True)
class Configuration:
    assignee: str = ""
    reviewers: dict[str, int] = field(default_factory=dict)
    """How many open pull requests each login takes."""
    base_branch: str = ""
    stale_days: int = STALE_DAYS
    max_open: int | None = PROJECT_CAPACITY
    """None where the reviewers' capacities are the only limit."""


def read_configuration(data: bytes) -> tuple[Configuration | None, list[Problem]]:
    try:
        # Nodes keep their lines and their text as typed, and aliases in them are never expanded.
        root = yaml.compose(text_of(data), _ShallowLoader)
    except NotText as error:
        return None, [Problem(None, str(error), unread=True)]
    except RecursionError:
        return None, [Problem(None, limits.too_deep(), unread=True)]
    except yaml.YAMLError as error:
        return None, [_syntax_problem(error)]
    if root is None or _is_null(root):
        return Configuration(), []
    if not isinstance(root, yaml.MappingNode):
        return None, [Problem(1, "Expected settings such as `assignee: LOGIN`.", unread=True)]
    reader = _ConfigurationReader()
    return reader.configuration(root), reader.problems


class _ShallowLoader(yaml.SafeLoader):
    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.depth > limits.MAX_NESTING:
            raise RecursionError
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _ConfigurationReader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def configuration(self, root: yaml.MappingNode) -> Configuration:
        members = self.members(root)
        if "branchPrefix" in members:
            self.warn(members["branchPrefix"], "ClaudeChain refuses `branchPrefix`. Remove it.")
        for key, node in members.items():
            if (meant := SPELLINGS.get(key.lower().replace("_", "").replace("-", ""), key)) != key:
                self.warn(node, f"`{key}` has no effect. The setting is spelled `{meant}`.")
        reviewers = self.reviewers(members.get("reviewers"))
        max_open = self.count(members, "maxOpenPRs", PROJECT_CAPACITY)
        return Configuration(
            assignee=self.text(members, "assignee").removeprefix("@"),
            reviewers=reviewers,
            base_branch=self.text(members, "baseBranch"),
            stale_days=self.count(members, "stalePRDays", STALE_DAYS),
            max_open=None if reviewers and "maxOpenPRs" not in members else max_open,
        )

    def reviewers(self, node: yaml.Node | None) -> dict[str, int]:
        if node is None:
            return {}
        if not isinstance(node, yaml.SequenceNode):
            self.warn(node, "`reviewers` must be a list. It was left out.", unread=True)
            return {}
        capacities = {}
        for entry in node.value:
            members = self.members(entry) if isinstance(entry, yaml.MappingNode) else {}
            if login := self.text(members, "username").removeprefix("@"):
                capacities[login] = self.count(members, "maxOpenPRs", REVIEWER_CAPACITY)
            else:
                self.warn(entry, "This reviewer has no `username`, and was left out.", unread=True)
        return capacities

    def members(self, node: yaml.MappingNode) -> Members:
        members: Members = {}
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and not _is_null(value):
                if key.value in members:
                    self.warn(key, f"`{redact(key.value)}` appears twice. The last was used.")
                members[key.value] = value
        return members

    def text(self, members: Members, key: str) -> str:
        node = members.get(key)
        if isinstance(node, yaml.ScalarNode):
            return redact(node.value.strip())
        if node is not None:
            self.warn(node, f"`{key}` must be a single value. It was left out.", unread=True)
        return ""

    def count(self, members: Members, key: str, default: int) -> int:
        text = self.text(members, key)
        if text.isdecimal() and len(text) < 7:
            return int(text)
        if text:
            self.warn(members[key], f"`{key}` must be a whole number. {default} was used.", unread=True)
        return default

    def warn(self, node: yaml.Node, message: str, *, unread: bool = False) -> None:
        self.problems.append(Problem(node.start_mark.line + 1, message, unread))


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _syntax_problem(error: yaml.YAMLError) -> Problem:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return Problem(error.problem_mark.line + 1, f"This is not valid YAML: {error.problem}.", unread=True)
    return Problem(None, "This is not valid YAML: it holds a control character.", unread=True)
