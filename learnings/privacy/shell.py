"""Parses a shell command into its simple commands, called steps."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import dropwhile
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Language, Node

GAP = "…"
"""Stands for whatever was left out."""
HERE_DOCUMENT = f"<<{GAP}"
BODILESS = f"<{GAP}{GAP}"
"""An outline's here-document has no body, so it is parsed as this redirection."""
MAX_COMMAND_CHARS = 20_000

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
# No outline keeps such a word, and the parser's time grows with the square of its length.
ENDLESS_WORD = re.compile(r"""(?<![^\s'"`])[^\s'"`]{500,}+""")
TIDYING = re.compile(r"[\d&]?>>? ?(?:&[\d-]|/dev/null)")
SIMPLE_COMMANDS = frozenset(
    {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
)
WORDS = frozenset({"word", "number", "string", "raw_string", "ansi_c_string", "concatenation", "regex"})
EXPANSIONS = frozenset({"expansion", "simple_expansion", "command_substitution", "process_substitution"})
WHOLE_WORDS = WORDS | EXPANSIONS
JOINTS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}

HOUSEKEEPING = frozenset({"git", "mkdir", "rm", "cp", "mv", "touch", "chmod", "curl", "sed", "tar", "ln"})
SETUP_PROGRAMS = frozenset({"cd", "pushd", "source", ".", "export", "unset", "set", "nvm", "conda"})
LOOKUPS = re.compile(
    r"(?:cat|head|tail|less|nl|sed -n|awk|jq|yq|grep|egrep|rg|diff|cmp|xxd|od|strings|env|printenv"
    r"|ls|find|fd|tree|pwd|wc|stat|file|du|df|which|whereis|type|command -v|test|\[\[?|ps|pgrep|lsof|echo"
    r"|printf|sleep|true|date|whoami"
    r"|git (?:show|diff|log|blame|grep|status|branch|remote|rev-parse|ls-files|check-ignore))(?: |$)"
    r"|.* (?:--help|-h|--version|help)$"
)


class Step(Struct, frozen=True, dict=True):
    """One simple command. Its words are as they were typed, quotes included."""

    words: tuple[str, ...]
    joint: str = ""
    """The operator before it."""
    tidying: tuple[str, ...] = ()
    """Redirections that only merge or discard output, such as `2>&1`."""

    def __str__(self) -> str:
        return " ".join(self.words)

    @cached_property
    def call(self) -> tuple[str, ...]:
        """The words from the program on, without the variables set before it."""
        return tuple(dropwhile(ASSIGNMENT.match, self.words))

    @cached_property
    def program(self) -> str:
        return self.call[0] if self.call else ""

    @cached_property
    def name(self) -> str:
        """The program with its subcommands, such as `gh pr view`."""
        words = [self.program]
        for word in self.call[1:3]:
            if not re.fullmatch(r"[a-z][a-z:-]*(?:\d[a-z])?", word):
                break
            words.append(word)
        return " ".join(words)

    @cached_property
    def is_setup(self) -> bool:
        return not self.call or self.program in SETUP_PROGRAMS

    @cached_property
    def only_looks(self) -> bool:
        writes = any(word.startswith(">") for word in self.words)
        return not writes and LOOKUPS.match(" ".join(self.call)) is not None


@lru_cache(maxsize=512)
def steps(command: str) -> tuple[Step, ...]:
    """The steps in the order written, those in loops and groups included. A substitution stays one word.

    Nothing after a syntax error is read, since it may be the inside of a quotation. A gap marks the place.
    """
    found: list[tuple[str, list[str]]] = []
    joint = ""
    for node in _parts(_parse(command)):
        if node is None:
            found = found or [("", [])]
            found[-1][1].append(GAP)
        elif node.type in JOINTS:
            joint = JOINTS[node.type]
        elif node.type in SIMPLE_COMMANDS or node.type == "test_command":
            for words in _lines(node):
                found.append((joint if found else "", words))
                joint = ";"
        elif found:
            found[-1][1].extend(word for words in _lines(node) for word in words)
    return tuple(
        Step(
            tuple(w for w in words if not TIDYING.fullmatch(w)),
            joint,
            tuple(filter(TIDYING.fullmatch, words)),
        )
        for joint, words in found
    )


def substitutions(command: str) -> list[str]:
    """The commands inside the outermost `$(…)`, backticks and `<(…)`."""
    found, waiting = [], [_parse(command)] if re.search(r"[$<>]\(|`", command) else []
    while waiting:
        node = waiting.pop()
        if node.type.endswith("_substitution"):
            found.append(_text(node).lstrip("$<>")[1:-1])
        else:
            waiting += node.children
    return found


def work(command: str) -> list[Step]:
    """The steps that the command is run for: not its setup, its filters or its `echo`s."""
    return [
        step
        for step in steps(command)
        if not step.is_setup
        and not (step.joint == "|" and step.only_looks)
        and step.program not in ("echo", "true")
    ]


def hides_exit_code(command: str) -> bool:
    return any(step.joint not in ("", "&&") for step in steps(command))


def _parse(command: str) -> "Node":
    from tree_sitter import Parser

    text = command[:MAX_COMMAND_CHARS].replace("\r\n", "\n").replace(HERE_DOCUMENT, BODILESS)
    text = ENDLESS_WORD.sub(GAP, text)
    return Parser(_bash()).parse(text.encode(errors="replace")).root_node


@cache
def _bash() -> "Language":
    """Loaded on first use: most runs of the hook parse nothing."""
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _parts(root: "Node") -> Iterator["Node | None"]:
    """Simple commands, their redirections and operators, in order. A last None stands for a syntax error."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.is_missing or (node.is_error and _text(node) != ";"):
            if node.children and node.children[0].is_named and node.children[0].type not in WORDS:
                yield from _parts(node.children[0])
            yield None
            return
        if node.type in SIMPLE_COMMANDS or node.type in (*JOINTS, "test_command", "file_redirect"):
            yield node
            if node.has_error:
                yield None
                return
        elif node.type in ("heredoc_start", "herestring_redirect"):
            yield node
        elif node.type not in WHOLE_WORDS and node.type != "heredoc_body":
            waiting += reversed(node.children)


def _lines(whole: "Node") -> Iterator[list[str]]:
    """The words of a command or a redirection, up to any syntax error.

    After a pipe of three steps, the parser may join the next lines to the last one. They are parted here.
    """
    waiting, end = [whole], -1
    source, read = whole.text or b"", 0
    words: list[str] = []
    while waiting and not (node := waiting.pop()).is_error:
        kind, text = node.type, _text(node)
        gap = source[read : node.start_byte - whole.start_byte].replace(b"\\\n", b"")
        if words and whole.type == "command" and b"\n" in gap:
            yield words
            words = []
        read = node.end_byte - whole.start_byte
        if kind in ("heredoc_start", "herestring_redirect") or text == BODILESS:
            words.append(HERE_DOCUMENT)
        elif node.child_count and kind not in WHOLE_WORDS and kind != "variable_assignment":
            waiting += reversed(node.children)
            read = node.start_byte - whole.start_byte
        elif node.start_byte == end or TIDYING.fullmatch(f"{''.join(words[-1:])} {text}"):
            words[-1] += text
            end = node.end_byte
        elif kind != "comment" and not node.is_missing:
            words.append(text)
            end = node.end_byte
    yield words


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
