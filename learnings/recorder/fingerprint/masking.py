"""Masks what differs between two occurrences of a failure, and keeps what names its cause."""

import re
from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus

from learnings.recorder.fingerprint.key_line import SOURCE_PLACE

Replacement = str | Callable[[re.Match[str]], str]

SHELL = r"(?:\S*\b(?:ba|z|da|k)?sh|\(eval\))"
# One cause, worded or placed differently by shells, runners and versions of a tool.
REWORDINGS = tuple(
    (re.compile(expression), replacement)
    for expression, replacement in (
        (r"^.*command not found: (\S+).*", r"command not found: \1"),
        (r"^(?:.*[: ])?([^\s:]+): command not found.*", r"command not found: \1"),
        (r"^\S+: \d+: (\S+): not found$", r"command not found: \1"),
        (r"^.*'(\S+)' is not recognized as .*", r"command not found: \1"),
        (rf"^{SHELL}:(?:([a-z]+):)?(?: line)? ?(?:\d+:)? ", lambda found: f"sh: {found[1] or ''} "),
        (rf"^(?:\[ERROR\] |e: )?{SOURCE_PLACE}(?::| -)? +|^\d+:\d+ +(?=error)", ""),
        (r"^npm ERR!", "npm error"),
        (r"^(?:Uncaught )?Error: (?=\S+ \S)", ""),
        (r"^thread '.*?' (?:\(\d+\) )?panicked at ", "panicked at "),
        (r"[.,;]? *\(?(?:Did you mean|Note: your current working directory)\b.*| \[recovered\]", ""),
        (
            r"(current branch|[Bb]ranch named|remote ref|refspec|pathspec|invalid reference:) \S+",
            r"\1 <name>",
        ),
        (r"(rejected\]) +\S+ -> \S+", r"\1 <name>"),
        (r"(Merge conflict in|would be overwritten by \w+:) .*", r"\1 <path>"),
        (r"^(npm error 404) Not Found - GET \w+://[^/]+/(\S+).*", r"\1 no package '\2'"),
    )
)
# What is missing is the cause, even when it looks like a path or holds digits.
NAMED_CAUSE = re.compile(
    r"""(?:(?:module|package|crate|import|script|command|target|resolve|option|flag|arguments?)
          (?:\ named|\ not\ found|\ provides\ package)?:?\ +(?=["'`\u2018])
       | (?:command\ not\ found:|provides\ package|missing\ script:|can't\ open\ file)\ +
       | ^sh:\ +(?=\S+:\ (?:No\ such\ file|Permission\ denied))
       | ^sh:\ +(?:no\ such\ file\ or\ directory|permission\ denied):\ )
       ["'`\u2018]?(?P<name>[^\s"'`\u2019;,]*[^\s"'`\u2019;,:])""",
    re.X | re.I,
)
ERROR_CODE = re.compile(
    r"""\b(?:(?i:errno|error|code|status|signal|sqlstate|exit(?:ed\ with)?)
          [ :=\[(\#]{1,3}-?(?:0x[\dA-Fa-f]+|\d[\dA-Z]{0,4})
        | (?:ORA|PLS|CVE|GHSA|SHA|UTF|ISO)-\d+ | [A-Z]{1,8}\d{3,5} | x86_64)\b(?![.:/-]\d|\ ?m?s\b)""",
    re.X,
)
UNIT = r"(?:[nµum]?s|m|h|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|hours?|[kKMGT]i?[bB]|bytes?)"
FILE_KINDS = "py|[cm]?[jt]sx?|go|rs|java|kt|rb|exs?|php|cs|cpp|cc|swift|vue|log|tmp"
UUID = r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"
POD_LETTER = "[bcdfghjklmnpqrstvwxz2456789]"  # What Kubernetes makes its suffixes from.
# In `key=value`, the value is data unless the key's last word is one of these.
CAUSE_KEY = re.compile(
    r"""(?:^|[_.]|(?=[A-Z]))
    (?i:code|status|state|http|response|result|err|error|errors|errno|exception|signal|level|reason|cause
      |msg|message|details?|desc|description|type|kind|event|op|operation|method|command|cmd|module|package
      |rule|check|constraint|table|column|field|expected|want|actual|got)$""",
    re.X,
)
MASKS: tuple[tuple[re.Pattern[str], Replacement], ...] = tuple(
    (re.compile(expression), replacement)
    for expression, replacement in (
        (
            r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.,]*(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d:\d\d:\d\d[\d.]*\b",
            "<time>",
        ),
        (r"\bfile://", ""),
        (r"\b[a-z][a-z+]*://(?:[^\s/@]*@)?([^\s/'\")]+)[^\s'\")]*", r"\1"),
        (r"\b[\w.+-]+@[\w-]+(?:\.[a-z][\w-]*)+", "<address>"),
        (r"(?:\b\d{1,3}(?:\.\d{1,3}){3}|\blocalhost|\[::1?\]|(?<![\w:])::1?(?=:\d|\)))(?::\d+)?", "<host>"),
        (r"""(?<=["'`])(?:[A-Za-z]:\\|/|~/)[^"'`]*(?=["'`])""", "<path>"),
        (
            r"(?<![\w.@~+…-])(?:[A-Za-z]:)?[\w.@~+…-]*(?:[/\\]+[\w.@~+$\[\]…-]+)+[/\\]?",
            lambda found: _path(found[0]),
        ),
        (rf"(?<![\w.…-])[\w.…-]+\.(?:{FILE_KINDS})\b(?![.(]\w*[A-Za-z)])", "<path>"),
        (r"(?<=<path>)(?::\d+)+|(?<=<path>)\(\d+,\d+\)|(?<=[a-z]):\d{2,5}\b", ""),
        (rf"(?i){UUID}|\b0x[\da-f]+\b", "<id>"),
        (
            r"\b[A-Za-z\d]{6,}\b|(?<=_)[A-Za-z\d]{6,}\b",
            lambda found: "<id>" if _is_id(found[0]) else found[0],
        ),
        (
            rf"(?<=[a-z\d])(-<id>|-…|-{POD_LETTER}{{8,10}})?-([a-z\d]{{5}})(?![\w-])",
            lambda found: "-<id>" if _is_pod_suffix(found) else found[0],
        ),
        (
            r"""(?<![\w.-])([a-z_][\w.]*)=(?!=)(?:"[^"]*"|'[^']*'|\{[^{}]*\}|\[[^][]*\]|[^\s,;&"')\]}]*[^\s,;&"')\]}:.])""",
            lambda found: found[0] if CAUSE_KEY.search(found[1]) else f"{found[1]}=<value>",
        ),
        (r"(?<=\w\))=\([^()]*\)", "=(<value>)"),
        (rf"(?<![\w.])(?:\d+(?:[.,]\d+)* ?{UNIT})+\b", "<amount>"),
        (r"<amount>(?: <amount>)+", "<amount>"),
    )
)
NUMBER = re.compile(r"(?<![A-Za-z\d])(?:(?<!\S)-|v)?\d+(?:[.,]\d+)*(?![A-Za-z\d])|(?<=[a-z])\d{4,}\b")

STATUSES = {str(status.value): status.phrase.lower() for status in HTTPStatus if status >= 200}
SPEAKS_OF_STATUS = re.compile(
    r"(?i)http|status|respon|request|assert|expect|receiv|actual|return|\b(?:got|want|left|right|get|post|put|api)\b"
)
SPEAKS_OF_AMOUNT = re.compile(
    r"(?i)\b(?:len|length|count|size)\b|HaveLength|\d of \d|\d (?!is|was|does)[a-z]+s\b"
)
POSITION = re.compile(
    r"(?i)\b(?:line|column|col|port|pid|position|offset|index|row|id|after|of)[ :=#]*$|[#_-]$"
)
KEPT = 0xF0000  # Text that must survive the masks waits as one private-use character.


@lru_cache(maxsize=1024)
def mask(line: str) -> str:
    for expression, replacement in REWORDINGS:
        line = expression.sub(replacement, line)
    kept: dict[int, str] = {}

    def keep(text: str) -> str:
        kept[KEPT + len(kept)] = text
        return chr(KEPT + len(kept) - 1)

    line = NAMED_CAUSE.sub(
        lambda found: found[0].removesuffix(found["name"]) + keep(_name(found["name"])), line
    )
    line = ERROR_CODE.sub(lambda found: keep(found[0]), line)
    for expression, replacement in MASKS:
        line = expression.sub(replacement, line)
    line = NUMBER.sub(lambda found: found[0] if _is_status(found) else "<n>", line)
    return " ".join(line.translate(kept).split()).rstrip(".")


def mask_path(path: str) -> str:
    """The same for one file on any machine, with its ids masked. Empty if nothing of its name is known."""
    path = path.replace("\\", "/").removeprefix("./").rstrip("/")
    if re.match(r"[/~]|[A-Za-z]:", path):
        path = _name(path.partition(":")[2] or path)
    path = re.sub(rf"{UUID}|\b[\da-f]{{7,}}\b", "<id>", path)
    return path if re.search(r"\w", path) else ""


def names_status(masked: str) -> bool:
    return any(number in STATUSES for number in re.findall(r"\b\d{3}\b", masked))


def _name(name: str) -> str:
    """A script or module without the folders that depend on the machine or on who imports it."""
    if not re.match(r"[./~\\]|[A-Za-z]:\\", name):
        return name
    parts = re.split(r"[/\\]", name.rstrip("/\\"))
    return "/".join(parts[-2:]) if parts[-1].startswith("index") else parts[-1]


def _path(text: str) -> str:
    stop = "." if text.endswith(".") else ""
    is_name = re.fullmatch(
        r"(?i)@[\w.-]+/[\w.-]+|i/o|and/or|(?:application|text|image)/[\w+-]+|[a-z]\w*/\d(?:\.\d)?", text
    )
    return text if is_name else "<path>" + stop


def _is_id(word: str) -> bool:
    """Tells `9f3c2ab` and `mp9zd202cl` from `sha256`, `psycopg2` and `Base64Decoder`."""
    runs = len(re.findall(r"\d+", word))
    if not runs or word.isdigit():
        return len(word) >= 7 and re.fullmatch("[0-9a-f]+", word) is not None
    if re.fullmatch(r"[\da-f]+|[\dA-F]+|tmp\w+", word):
        return True
    return runs >= 2 and not re.fullmatch(rf"(?:[A-Z][a-z]{{2,}}\d*)+|(?:\d+{UNIT})+", word)


def _is_pod_suffix(found: re.Match[str]) -> bool:
    """Tells `api-7d9f8b6c5-x2k4p` and `pod agent-qwzrt` from `force-https` and `pod my-cache`."""
    replica_set, suffix = found.groups()
    is_generated = re.fullmatch(f"{POD_LETTER}+", suffix) is not None
    is_mixed = re.search(r"\d[a-z]", suffix) is not None
    speaks_of_pod = re.search(r"(?i)\bpods?\b", found.string) is not None
    return sum((bool(replica_set), is_generated, is_mixed, speaks_of_pod)) >= 2


def _is_status(number: re.Match[str]) -> bool:
    line = number.string
    if number[0] not in STATUSES or POSITION.search(line[max(0, number.start() - 12) : number.start()]):
        return False
    after = line[number.end() :].lower().lstrip(" :(-\"'")
    if after.startswith((STATUSES[number[0]], "client error", "server error", "error ")):
        return True
    return not SPEAKS_OF_AMOUNT.search(line) and (number[0] >= "400" or bool(SPEAKS_OF_STATUS.search(line)))
