"""Keeps a sign's text from acting as Markdown structure or as an import, and undoes that on reading."""

import re

from learnings.signs.instructions.markdown import Document, imports_in, parse_blocks, rows_of

LABEL = re.compile(r"^( {0,3}(?:[-*] )?)\*\*(problem|solution|origin)(\*\*:|:\*\*)", re.I)
ESCAPED_LABEL = re.compile(r"\\\*\\\*((?:problem|solution|origin):?)\\\*\\\*", re.I)
# Tags that hide or take in what follows them, even from the middle of a line.
GREEDY_TAGS = "details|iframe|noscript|plaintext|pre|script|select|style|table|template|textarea|title|xmp"
INLINE = re.compile(
    rf"""(?P<escape> \\[^\n] (?![@]) )
    | (?P<code> (?P<ticks>`++) (?s:.+?) (?<!`)(?P=ticks)(?!`) )
    | (?P<stray> `+ )
    | (?P<comment> <!-- )
    | (?P<tag> <(?=/?(?:{GREEDY_TAGS})[\s>/]) )
    | (?P<path> (?<![^\s*_~\[(>|)`]) @[\w.~/-] (?:[^\s`|]*[^\s`|.,;:!?)\]*_~"'])? )""",
    re.VERBOSE | re.I,
)
ESCAPED_START = re.compile(r"^((?:[ \t>]|[-*+] |\d+[.)] )*)\\(?=[#<\[]|=+\s*$|-+\s*$)")
ESCAPED_INLINE = re.compile(rf"`(@[^\s`]+)`|\\(?=`|<(?:/?(?:{GREEDY_TAGS})))|(?<=<)\\(?=!--)", re.I)
STRUCTURE = ("heading_open", "html_block", "definition")
MOST_PASSES = 10


def escape_text(text: str) -> str:
    """Escapes a problem or a solution, leaving code alone. What cannot be escaped goes into a code fence."""
    escaped = text
    for _ in range(MOST_PASSES):
        escaped, before = _escape_once(escaped), escaped
        if escaped == before:
            return fenced(text) if any(imports_in(parse_blocks(escaped))) else escaped
    return fenced(text)


def escape_line(text: str) -> str:
    """Escapes a title or an origin, including the trailing `#`s that a heading would drop."""
    escaped = re.sub(r"(?:^|(?<= ))(?=#+$)", r"\\", _escape_inline(text))
    if any(imports_in(parse_blocks(f"# {escaped}"))):
        return re.sub(r"(?<!\\)((?:\\\\)*)@", r"\1\\@", escaped)
    return escaped


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def unescape_text(text: str) -> str:
    literal = Document(f"\n{text}").literal_rows
    return "\n".join(
        line
        if row in literal
        else unescape_line(ESCAPED_LABEL.sub(r"**\1**", ESCAPED_START.sub(r"\1", line)))
        for row, line in enumerate(text.split("\n"), 1)
    )


def unescape_line(text: str) -> str:
    return re.sub(r"\\(?=#+$)", "", ESCAPED_INLINE.sub(lambda found: found[1] or "", text))


def has_stray_backtick(text: str) -> bool:
    return any(found["stray"] for found in INLINE.finditer(text))


def _escape_once(text: str) -> str:
    document = Document(f"\n{text}")  # The blank line keeps a leading `---` from being front matter.
    lines = list(document.lines)
    structure = [token for token in document.tokens if token.type in STRUCTURE]
    for token in structure:
        row, mark = rows_of(token).start, {"html_block": "<", "definition": "["}.get(token.type, "#")
        if token.markup in ("=", "-"):
            row, mark = rows_of(token)[-1], token.markup
        is_comment = mark == "<" and lines[row].startswith("<!--", lines[row].find("<"))
        lines[row] = lines[row].replace(mark, "<\\" if is_comment else f"\\{mark}", 1)
    if not structure:
        for rows in {rows_of(token) for token in document.tokens if token.type == "inline"}:
            paragraph = _escape_inline("\n".join(lines[rows.start : rows.stop]))
            lines[rows.start : rows.stop] = [LABEL.sub(_escape_label, line) for line in paragraph.split("\n")]
        if document.unclosed_row is not None and document.top_level[-1].type == "fence":
            lines.append(document.top_level[-1].markup)
    return "\n".join(lines[1:])


def _escape_label(label: re.Match[str]) -> str:
    return label[1] + f"**{label[2]}{label[3]}".replace("*", "\\*")


def _escape_inline(text: str) -> str:
    has_path = any(found["path"] for found in INLINE.finditer(text))

    def escaped(found: re.Match[str]) -> str:
        if found["comment"]:
            return "<\\!--"
        if found["tag"]:
            return "\\<"
        if found["stray"] and has_path:  # It would pair with a backtick put around the path.
            return "\\`" * len(found[0])
        if found["path"]:
            before = " " if text[: found.start()].endswith("`") else ""
            return f"{before}`{found[0]}`" + (" " if text.startswith("`", found.end()) else "")
        return found[0]

    return INLINE.sub(escaped, text)
