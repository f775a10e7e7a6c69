"""The repository paths that an instruction file names. A doubtful one is left out, not reported as stale."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from learnings.signs.instructions.markdown import Document, parse_inline, rows_of

EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|dart|ex|exs|go|gradle|graphql|h|hpp|html|ini|java|js|json|jsx|kt|lock|lua|md|"
    "mdx|mjs|php|prisma|proto|ps1|py|rb|rs|rst|scala|scss|sh|sql|svelte|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml"
)
FOLDERS = r"(?:\.?\w[\w-]*/)"  # No dot inside a name: that rules out hosts, and `Node.js/Next.js`.
FILE = rf"[\w.-]*\w\.(?:{EXTENSIONS})"
PLACE = r"(?::\d+(?:[-:]\d+)?|#.*|::.*)?"
IN_CODE = re.compile(rf"^(?:\./)?({FOLDERS}+{FILE}|{FOLDERS}{{2,}}){PLACE}$", re.ASCII)
IN_LINK = re.compile(rf"^(?:\./)?({FOLDERS}*{FILE}|{FOLDERS}+){PLACE}$", re.ASCII)
IN_PROSE = re.compile(rf"(?<![^\s(\"'])(?:\./)?({FOLDERS}+{FILE})(?=[.,;:!?)\"']*(?:\s|$)|:\d)", re.ASCII)
NOT_COMMITTED = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|out|target|coverage|tmp|temp|logs?|\.?venv|\.git|\.next|\.?cache|"
    r"__pycache__|generated|foo|bar|path/to)/|\.local\.|(?:^|/)(?:foo|bar|example|(?:my|your|some)[-_]\w+)[./]|"
    r"(?-i:YYYY|XXX|NNN)|^(?:home|users)/",
    re.I,
)


def mentioned_paths(document: Document) -> list[tuple[str, int]]:
    """Each path as written, less any `./` and final slash, with its line."""
    found = []
    for token in document.tokens:
        if token.type != "inline":
            continue
        rows = rows_of(token)
        for path in _paths_in(token.content):
            row = next((row for row in rows if path in document.lines[row]), rows.start)
            if not NOT_COMMITTED.search(path):
                found.append((path.removesuffix("/"), row + 1))
    return list(dict.fromkeys(found))


def _paths_in(text: str) -> Iterator[str]:
    if "/" not in text and "](" not in text:
        return
    for part in parse_inline(text):
        if part.type == "text":
            yield from IN_PROSE.findall(part.content)
        elif part.type == "code_inline":
            yield from IN_CODE.findall(part.content)
        elif part.type == "link_open":
            yield from IN_LINK.findall(unquote(str(part.attrs["href"])))
