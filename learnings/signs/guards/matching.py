"""Tells whether a shell command runs a guard's words. It needs no Django, so the hook and the server agree.

In doubt it says no: a guard prevents slips, and must not stop a command that it was not meant for.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

LONGEST_READ = 100_000
SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
SHELLS = ("sh", "bash", "zsh", "dash")
# Programs that run the rest of their words, each with those of its options that take a value.
WRAPPERS = {
    "command": "",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n --adjustment",
    "nohup": "",
    "sudo": "-u -g -C -D -p --user --group --chdir",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -L -n -P -s",
}
# Programs whose subcommand is the same after such options. That of `make -C` or `npm -w` is another one.
GLOBAL_OPTIONS = {
    "docker": "-c -H -l --config --context --host --log-level",
    "git": "-c -C --git-dir --namespace --work-tree",
    "helm": "-n --kube-context --kubeconfig --namespace",
    "kubectl": "-n --cluster --context --kubeconfig --namespace",
    "terraform": "",
}
STEPS = ("command", "declaration_command", "unset_command")
ASSIGNMENT = re.compile(rb"[A-Za-z_]\w*\+?=")
BEFORE_VALUE = r"=(?!-)|(?==-)"
QUOTING = r"""(?s)\\\n|\\(.)|'([^']*)'|"((?>[^"\\]|\\.)*+)\""""

Words = Sequence[str]


def matches(guard: str, command: str) -> bool:
    wanted = _plain(guard.split())
    unquoted = command.replace("\\\n", "").translate(dict.fromkeys(b"\\'\""))
    # Nearly every command ends here, before the parser is loaded.
    if not all(word in unquoted for word in wanted):
        return False
    return any(_starts_with(_plain(call), wanted) for call in calls(command))


def calls(command: str) -> Iterator[Words]:
    """The words of each program that the command starts, without quotes unless `_is_text`."""
    for step in _steps(command):
        yield from _unwrapped(step)


def _starts_with(call: Words, wanted: Words) -> bool:
    """The words before the guard's first option lead. Each option, with its values, may stand anywhere."""
    groups: list[list[str]] = [[]]
    for word in wanted:
        groups += [[]] if word.startswith("-") else []
        groups[-1].append(word)
    leading, *options = groups
    rest = list(takewhile(lambda word: word != "--" or "--" in wanted, call[len(leading) :]))
    return list(call[: len(leading)]) == leading and all(
        any(rest[start : start + len(option)] == option for start in range(len(rest))) for option in options
    )


def _plain(call: Words) -> Words:
    """One spelling for a program's path, and for `--option=value`. A value never becomes an option."""
    parts = (re.split(BEFORE_VALUE, word, maxsplit=1) if word[:2] == "--" else [word] for word in call[1:])
    return [_program(call[0]), *(part for word in parts for part in word)]


def _program(path: str) -> str:
    """`/usr/bin/git` is `git`. `.venv/bin/python` is not `python`, and is often what the sign advises."""
    folder, _, name = path.rpartition("/")
    return name if folder in SYSTEM_FOLDERS else path.removeprefix("./") if folder != "." else path


def _unwrapped(call: Words) -> Iterator[Words]:
    """The call, and what it runs in its turn."""
    if not call:
        return
    yield call
    program, rest = _program(call[0]), call[1:]
    if program in GLOBAL_OPTIONS:
        yield [program, *_after_options(rest, GLOBAL_OPTIONS[program])]
    elif program in WRAPPERS and not (program == "command" and {"-v", "-V"}.intersection(rest[:2])):
        rest = _after_options(rest, WRAPPERS[program])[program == "timeout" :]
        while rest and "=" in rest[0]:
            rest = rest[1:]
        yield from _unwrapped(rest)
    elif program == "eval":
        yield from calls(" ".join(rest))
    elif program in SHELLS and (script := _after_options(rest, "-o -eo -euo")):
        options = rest[: -len(script)]
        if any("c" in option for option in options if option.startswith("-") and option[1:2] != "-"):
            yield from calls(script[0])


def _after_options(words: Words, with_value: str) -> Words:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in with_value.split() else 1 :]
    return words


def _steps(command: str) -> Iterator[Words]:
    """Nothing after a syntax error is read, since it may be the inside of a quotation."""
    import tree_sitter
    import tree_sitter_bash

    # Without the space, the parser joins a line that starts with a backslash to the one before.
    source = command[:LONGEST_READ].replace("\n\\", "\n \\").encode(errors="replace")
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    waiting = [parser.parse(source).root_node]
    redirected: dict[int, list[Node]] = {}  # The words after a redirection, by where their step ends.
    while waiting:
        node = waiting.pop()
        if node.is_error or node.is_missing or _is_false_end(node, source):
            return
        if node.type == "redirected_statement":
            redirected[node.children[0].end_byte] = list(_after_redirections(node))
        elif node.type in STEPS:
            own = [child for child in node.children if not child.type.endswith(("_redirect", "comment"))]
            yield from _lines([*own, *redirected.get(node.end_byte, ())], source)
        if node.type != "heredoc_body":
            waiting += reversed(node.children)


def _is_false_end(node: "Node", source: bytes) -> bool:
    """The parser ends a here-document at any line that starts with its word. The shell needs a whole line."""
    if node.type != "heredoc_end" or node.parent is None:
        return False
    indent = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    if any(child.type == "<<-" for child in node.parent.children):
        indent = indent.lstrip(b"\t")
    return bool(indent) or source[node.end_byte : node.end_byte + 1] not in b"\n"


def _after_redirections(statement: "Node") -> Iterator["Node"]:
    """The parser gives the `--force` of `git push 2>&1 --force` to the redirection."""
    for redirection in statement.children_by_field_name("redirect"):
        if not redirection.has_error:
            yield from redirection.children_by_field_name("destination")[1:]
            yield from redirection.children_by_field_name("argument")


def _lines(nodes: Sequence["Node"], source: bytes) -> Iterator[Words]:
    """The words of a step. After a pipe of three steps, the parser may have joined the next lines to it."""
    lines: list[list[bytes]] = []
    end = 0
    for node in nodes:
        gap = source[end : node.start_byte].replace(b"\\\n", b"")
        if not lines or b"\n" in gap:
            lines.append([])
        if not lines[-1] or gap:  # The parser splits some words that the shell does not.
            lines[-1].append(b"")
        lines[-1][-1] += source[node.start_byte : node.end_byte]
        end = node.end_byte
    for words in lines:
        typed = [word.decode(errors="replace") for word in dropwhile(ASSIGNMENT.match, words)]
        yield [word if _is_text(word, before) else _unquoted(word) for before, word in pairwise(["", *typed])]


def _is_text(word: str, before: str) -> bool:
    """The `"--amend"` of `-m "--amend"` is likely a value. It keeps its quotes, so it equals no option."""
    return before.startswith("-") and "=" not in before and word.startswith(("'-", '"-'))


def _unquoted(word: str) -> str:
    def inside(quoted: re.Match[str]) -> str:
        return quoted[1] or quoted[2] or re.sub(r'\\\n|\\([$`"\\])', r"\1", quoted[3] or "")

    return re.sub(QUOTING, inside, word) if set(word).intersection("\\'\"") else word
