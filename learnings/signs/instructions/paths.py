"""Finds the paths that an instruction file names, and tells which of them the repository lacks.

A false alarm costs more than a miss, so a doubtful path is left out.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from learnings.signs.instructions.markdown import Document, parse_inline, rows_of
from learnings.signs.instructions.targets import VENDORED, Layout, resolve_links

EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|dart|ex|exs|go|gradle|graphql|h|hpp|html|ini|java|js|json|jsx|kt|lock|lua|md|"
    "mdx|mjs|php|prisma|proto|ps1|py|rb|rs|rst|scala|scss|sh|sql|svelte|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml"
)
FOLDERS = r"(?:\.?\w[\w-]*/)"  # No dot inside a name: that rules out hosts, and `Node.js/Next.js`.
FILE = rf"[\w.-]*\w\.(?:{EXTENSIONS})"
PLACE = r"(?::\d+(?:[-:]\d+)?|#.*|::.*)?"
IN_CODE = re.compile(rf"^(?:\./)?({FOLDERS}*{FILE}|{FOLDERS}+[\w-]+/?){PLACE}$", re.ASCII)
IN_LINK = re.compile(rf"^(?:\./)?({FOLDERS}*{FILE}|{FOLDERS}+){PLACE}$", re.ASCII)
IN_PROSE = re.compile(rf"(?<![^\s(\"'])(?:\./)?({FOLDERS}+{FILE})(?=[.,;:!?)\"']*(?:\s|$)|:\d)", re.ASCII)
NOT_COMMITTED = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|out|target|coverage|tmp|temp|logs?|\.?venv|\.git|\.next|\.?cache|"
    r"__pycache__|generated|foo|bar|path/to)/|\.local\.|(?:^|/)(?:foo|bar|example|(?:my|your|some)[-_]\w+)[./]|"
    r"(?-i:YYYY|XXX|NNN)|^(?:home|users)/",
    re.I,
)
PLACEHOLDER = re.compile(r"(?:^|/)(?:\w+[-_]name/|[A-Z]\.\w+$)")
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?]\s+(?=[A-Z*`])")
CODE = re.compile(r"`[^`]*`|\S+/\S+")
BEFORE_AN_EXAMPLE = re.compile(r"\be\.g\b|\bfor (?:example|instance)\b|\bsuch as\b|\bexamples?\W*:", re.I)
BEFORE_A_PRODUCT = re.compile(
    r"\b(?:generat\w+|outputs?|creates?|produces?|emits?)\W*$"
    r"|\b(?:generat|creat|writ|sav|log(?:s|ged)\b|output|compil|buil[dt]|bundl|embed|cop[yi]|export|cach)"
    r".* (?:to|into|as)\W*$|\b(?:generated|created|written|saved) (?:in|at|under)\W*$",
    re.I,
)
"""What leads up to a file that a program or an agent makes."""
SAID_TO_BE_ABSENT = re.compile(
    r"\b(?:git-?ignored|untracked|not committed|no longer|(?:was|were|been) (?:removed|deleted|moved|renamed)"
    r"|(?:not|n't) exist|if (?:it exists|present)|(?:is|are) (?:auto-?)?generated)\b|\(generated\b",
    re.I,
)
OTHER_NAMES_WITH_SLASHES = re.compile(r"\b(?:branch|import|endpoint|route|url)(?:e?s)?\b", re.I)
INTERCHANGEABLE = ({".yml", ".yaml"}, {".js", ".cjs", ".mjs", ".ts"}, {".jsx", ".tsx"}, {".md", ".mdx"})
OF_ANOTHER_PROJECT = re.compile(r"(?:^|/)(?:examples|samples|[\w-]+-template)/", re.I)
"""An instruction file there describes the project that is made from it."""
LONGEST_LEAD = 120

Mention = tuple[str, int]
"""A path and its line."""


def mentioned_paths(document: Document) -> list[Mention]:
    """The paths that the file expects the repository to have."""
    found, excused = [], set()
    for token in document.tokens:
        if token.type != "inline":
            continue
        rows = rows_of(token)
        for spelled in _paths_in(token.content):
            row = next((row for row in rows if spelled in document.lines[row]), rows.start)
            path = spelled.removesuffix("/")
            found.append((path, row + 1))
            if not is_expected(spelled, token.content):
                excused.add(path)
    return [mention for mention in dict.fromkeys(found) if mention[0] not in excused]


def is_expected(path: str, text: str) -> bool:
    """Whether `text` means a committed path: no example, no program's output, none said to be gone."""
    sentence = next((one for one in SENTENCE_END.split(" ".join(text.split())) if path in one), "")
    lead, words = CODE.sub("", sentence.partition(path)[0]), CODE.sub("", sentence)
    may_be_no_path = "." not in path and not path.endswith("/")
    return not (
        NOT_COMMITTED.search(path if "." in path else f"{path}/")
        or PLACEHOLDER.search(path)
        or BEFORE_AN_EXAMPLE.search(lead)
        or BEFORE_A_PRODUCT.search(lead[-LONGEST_LEAD:])
        or SAID_TO_BE_ABSENT.search(words)
        or (may_be_no_path and OTHER_NAMES_WITH_SLASHES.search(words))
    )


def _paths_in(text: str) -> Iterator[str]:
    if "/" not in text and "](" not in text and "`" not in text:
        return
    for part in parse_inline(text):
        if part.type == "text":
            yield from IN_PROSE.findall(part.content)
        elif part.type == "code_inline":
            yield from IN_CODE.findall(part.content)
        elif part.type == "link_open":
            yield from IN_LINK.findall(unquote(str(part.attrs["href"])))


class TreePaths:
    """A repository's files, as rules name them: often from some folder further down."""

    def __init__(self, paths: Collection[str], layout: Layout) -> None:
        self.paths, self.layout = paths, layout

    def dead(self, mentions: Sequence[Mention], file: str) -> list[Mention]:
        """Those of an instruction file's mentions that lead nowhere."""
        folder = posixpath.dirname(file)
        if OF_ANOTHER_PROJECT.search(file) or VENDORED.search(file):
            return []
        absent = [(path, line) for path, line in mentions if not self._has(path, folder)]
        return [(path, line) for path, line in absent if self._is_surely_a_path(path, folder)]

    def likely_meant(self, path: str, file: str) -> str:
        """What a dead path has become: the file with a kindred extension, or the only one with its name."""
        if twin := self._twin(path, posixpath.dirname(file)):
            return twin
        same_name = self._by_name.get(posixpath.basename(path), [])
        return same_name[0] if len(same_name) == 1 else ""

    def _is_surely_a_path(self, path: str, folder: str) -> bool:
        """`a/b` may be a branch or a package, and `a.txt` anybody's file. The tree must bear them out."""
        parent, name = posixpath.split(path)
        if "." not in name.lstrip("."):
            return not parent or self._has(parent, folder)
        return bool(parent or self._twin(path, folder))

    def _twin(self, path: str, folder: str) -> str:
        stem, extension = posixpath.splitext(path)
        twins = [
            stem + other
            for kindred in INTERCHANGEABLE
            for other in kindred
            if extension in kindred
            and {stem + other, posixpath.join(folder, stem + other)}
            & {*self._by_name.get(posixpath.basename(stem + other), ())}
        ]
        return twins[0] if len(twins) == 1 else ""

    def _has(self, path: str, folder: str) -> bool:
        if path in self._endings:
            return True
        resolved = (resolve_links(posixpath.join(start, path), self.layout.links) for start in ("", folder))
        inside = tuple(f"{submodule}/" for submodule in self.layout.submodules)
        return any(real is None or real in self._endings or real.startswith(inside) for real in resolved)

    @cached_property
    def _endings(self) -> set[str]:
        """A module is named without its extension, so that counts too."""
        modules = (posixpath.splitext(path)[0] for path in self.paths)
        everything = (
            *self.paths,
            *modules,
            *self.layout.folders,
            *self.layout.links,
            *self.layout.submodules,
        )
        return {path.split("/", cut)[-1] for path in everything for cut in range(path.count("/") + 1)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in self.paths:
            named[posixpath.basename(path)].append(path)
        return named


def respelled(text: str, old: str, new: str) -> str:
    """`text` with another path wherever it names `old`, or something in it. Longer names stay."""
    return re.sub(
        rf"(?<![\w./-])(\./)?{re.escape(old)}(?![\w-]|\.\w)", lambda found: (found[1] or "") + new, text
    )
