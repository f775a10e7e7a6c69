"""Finds a log's key line: the one that names the cause."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from core.text.wrappers import EXCEPTION, PYTHON_TRACEBACK, inner_cause, output_of_program

MAX_LINE = 400  # Also bounds the work that any expression below can do on one line.

COLOUR = re.compile(r"(?:\x1b|\\u001b|\\x1b|\\033|␛)\[[0-9;?]*[A-Za-z]|\[\d{1,2}(?:;\d{1,3})*m(?![a-z]*\])")
WRAPPER = re.compile(r"</?(?:tool_use_error|error)>")
ESCAPED_LINE_END = re.compile(r"\\n(?![a-z])")
LINE_PREFIX = re.compile(
    r"""^(?:\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-]\d\d:?\d\d)?\]?\s+   # a logger's or CI's clock
        | \[?\d\d:\d\d:\d\d[\d.,]*\]?\s+
        | \#\d+\ \d+\.\d+\                                                    # docker build
        | [\w-]+[-_]\d+\ +\|\                                                 # docker compose
        | \#\#\[error\]
        | [│┃]\ *)+""",
    re.X,
)
OWN_MARK = re.compile(r"\s*\[… .* …\]$")  # Where Signbook left something out.
# Lines that quote code, say where the program was, or report what went well.
NO_CAUSE = re.compile(
    r"""(?:>\ *)?\d+\ *[|│] | [|^~] | \W*$ | at\ \S.*(?:\)|:\d+)$
    | File\ ".*",\ line\ \d | [$>+]\ | ===\ [A-Z]+\s
    | Traceback\ \(most | raise\ | throw\ | except\b | \W*(?:hint|note|help|info|debug|warn|warning)\b[:\]\ ]
    | npm\ (?:warn|notice) | (?:✓|✔|ok\ |PASS\b|\(pass\)|---\ PASS) | .*\ (?-i:PASSED)\b
    | .*\b\w*Warning:\ | \S+:\ warning\b""",
    re.X | re.I,
)
# Lines that say only that something failed.
VERDICT = re.compile(
    r"""(?:error:\ )?
      (?:exit\ (?:code|status)|(?:process|command)\ (?:completed|exited|failed)\ with\ exit\ code)
      :?\ -?\d+\.?$
    | FAIL(?:ED)?(?:\s+\S+\s+(?:[\d.]+s|\[.*\]))?$ | failed\ to\ compile\.?$
    | (?![\w.]*(?:error|exception):).*\b(?:0|no)\ (?:errors|failures|failed)\b
    | (?:[\w-]+\ ){0,3}(?:tests?|build|checks?|validation|compilation|step|job|task|review)
      \ fail(?:ed|ure)[.:!]?(?:\ \d+(?:\ of\ \d+)?)?$
    | \W*\d+\ (?:failed|errors?)\b | (?:tests|test\ suites):\ | found\ \d+\ errors?
    | =+\ .*\ =+$ | _+\ .*\ _+$
    | error:\ (?:could\ not\ compile|aborting\ due|test\ failed|script\ ".*"\ exited|recipe\ .*\ failed)
    | error\ command\ failed | g?make(?:\[\d+\])?:\ \*\*\*\ \[ | \W*ELIFECYCLE | failures:$
    | npm\ (?:ERR!|error)(?:$|\ (?:code|errno|path|syscall|command|A\ complete\ log|Lifecycle)\b)
    | \[ERROR\]\ (?:COMPILATION\ ERROR|Tests\ run|Failures:|Errors:) | FAILURE:\ Build\ failed""",
    re.X | re.I,
)
SOURCE_PLACE = r"(?:[A-Z]:)?[^\s:()]+\.[A-Za-z]\w{0,5}(?::\d+(?::\d+)?|\(\d+,\d+\)|:\[\d+,\d+\])"


@dataclass(frozen=True)
class LineRule:
    reason: str
    """Finishes the sentence "This line was chosen as …"."""
    expression: re.Pattern[str]


def _rule(reason: str, expression: str) -> LineRule:
    return LineRule(reason, re.compile(expression, re.M))


INNERMOST = "the innermost cause"
# The most specific first. Each expression's group is the line.
RULES = (
    _rule("pytest's first error", rf"^E {{2,}}({EXCEPTION}\b.*|assert .*)"),
    _rule("pytest's first error", r"^E {2,}(\S.*)"),
    _rule("a missing command", r"^(.*(?:command not found|: \d+: \S+: not found$|is not recognized as ).*)"),
    _rule("the compiler's first error", rf"^({SOURCE_PLACE}(?::| -) (?:fatal )?error\b.*|error\[E\d+\].*)"),
    _rule("the panic's message", r"^thread '.*panicked at \S+:\n(.+)"),
    _rule("the panic's message", r"^(panic: .*|thread '.*panicked at .*)"),
    _rule(
        "git's refusal", r"^(! \[(?:remote )?rejected\].*|CONFLICT \(.*|.*Permission denied \(publickey.*)"
    ),
    _rule(
        "the first exception", rf"^(?:Uncaught |Exception in thread \".*\" )?({EXCEPTION}(?: \[\w+\])?: .+)"
    ),
    _rule(
        "the first failed expectation",
        r"^((?:error: )?expect\(.*\)\.[\w.]+\(.*\)(?: //.*)?|Error:\s+Not equal:)$",
    ),
    _rule("the first exception", rf"^(?:Exception in thread \".*\" )?({EXCEPTION}$|\*\* \([\w.]+\) .*)"),
    _rule("the first exception", r"^(?:FAILED|ERROR) \S+ - (.+)"),
    _rule("the first finding", rf"^((?:\[ERROR\] |e: )?{SOURCE_PLACE}:? +\S+ .*|\d+:\d+ +error .*)"),
    _rule("the first finding", rf"^(.+ .+)\n(?:--> )?{SOURCE_PLACE}(?: \S+)?$"),
    _rule("the first error", r"(?i)^((?:\S+:? )?\[?(?:fatal|error|ERR!)(?:\]|:| ) *\S.*|E[A-Z]{4,}: .*)"),
    _rule(
        "the first line that reports a failure",
        r"(?i)^(.*(?:\b(?:error|exception|fail(?:s|ed|ure)?|cannot|can't|could ?n[o']t|unable|denied"
        r"|refused|invalid|unknown|unrecognized|unexpected|missing|undefined|timed out|no such|no rule"
        r"|no module|not (?:found|exist|allowed|permitted|formatted)|segmentation fault|killed|violates)\b"
        r"|(?-i:\bE[A-Z]{6,}\b)).*)",
    ),
)
ASSERTION = re.compile(r"(?i)assert|\bexpect(?:ed|\()|\bwant\b|not equal")
COMPARED = re.compile(r"(?i)(?:expected|received|actual|left|right)(?: \w+)? *: +\S|\S+ !==? \S+$")
FAILED_TEST = re.compile(
    r"""^(?:(?:FAILED|ERROR)\ \S+::([\w.]+) | _{3,}\ (?:\w+\.)?(\w+)\S*\ _{3,} | (?:FAIL|ERROR):\ (test\w+)
    | ---\ FAIL:\ (\S+) | thread\ '(\S*(?:::|test)\S*)' | ●\ (?!Console)(.+) | \(fail\)\ ([^\[\n]+)
    | FAIL\ +\S+\ >\ (.+) | \d+\)\ (.+) | at\ \S*\.(\w+Tests?\.\w+)\()""",
    re.M | re.X,
)


@dataclass(frozen=True)
class KeyLine:
    """The line of a log that names the cause."""

    line: str
    reason: str
    details: tuple[str, ...] = ()
    """What a line such as "assertion failed" leaves to the lines below it."""
    test: str = ""
    """The test that an assertion failed in, if the log names it."""
    vague: bool = False
    """The log says that something failed, but not why."""


def clean(log: str) -> str:
    """The log as a person sees it on a terminal."""
    log = unicodedata.normalize("NFC", log).replace("\xa0", " ")
    log = ESCAPED_LINE_END.sub("\n", WRAPPER.sub("", COLOUR.sub("", log)))
    return "\n".join(LINE_PREFIX.sub("", line[:MAX_LINE]).rstrip() for line in log.splitlines())


@lru_cache(maxsize=256)  # The same errors come again and again.
def find_key_line(log: str) -> KeyLine:
    cleaned = clean(log)
    lines, said, causes = _sift(cleaned)
    if not causes:
        verdicts = [line for line in said or lines if "exit" not in line.lower()] or said or lines or [""]
        return KeyLine(verdicts[0], "all that the text says", vague=True)
    line, reason = _choose(cleaned, causes)
    details = _details(line, causes) or _type_mismatch(line, cleaned)
    test = _failed_test(lines) if ASSERTION.search(line) else ""
    return KeyLine(line, reason, details, test)


def _sift(cleaned: str) -> tuple[list[str], list[str], list[str]]:
    """All lines, those that say something, and those of them that may name a cause."""
    lines = [line.strip() for line in cleaned.split("\n") if line and not OWN_MARK.match(line)]
    said = [line for line in lines if not NO_CAUSE.match(line)]
    return lines, said, [line for line in said if not VERDICT.match(line)]


def _choose(cleaned: str, causes: list[str]) -> tuple[str, str]:
    output = output_of_program(cleaned)
    if found := _by_rule(output, _sift(output)[2]) or _by_rule(cleaned, causes):
        return found
    if len(causes) <= 3:
        return " ".join(causes)[:MAX_LINE], "the whole message"
    # Runs of one tool start alike whatever goes wrong, so the start alone would join unrelated failures.
    return f"{causes[0]} … {causes[-1]}"[:MAX_LINE], "the first and last line, since none names an error"


def _by_rule(cleaned: str, causes: list[str]) -> tuple[str, str] | None:
    if inner := inner_cause(cleaned):
        return inner, INNERMOST
    if raised := PYTHON_TRACEBACK.findall(cleaned):
        return raised[-1], "the exception that ends the traceback"
    text = "\n".join(causes)
    return next(((match[1], rule.reason) for rule in RULES if (match := rule.expression.search(text))), None)


def _details(line: str, causes: list[str]) -> tuple[str, ...]:
    position = next((index for index, cause in enumerate(causes) if cause.endswith(line)), len(causes))
    below = causes[position + 1 : position + 6]
    if ASSERTION.search(line) and (compared := [cause for cause in below if COMPARED.match(cause)]):
        return tuple(compared[:2])
    if line.endswith("cannot find symbol"):
        return tuple(cause for cause in below if "symbol:" in cause)[:1]
    return tuple(below[:1]) if line.endswith(":") else ()


def _type_mismatch(line: str, cleaned: str) -> tuple[str, ...]:
    """rustc names the two types only under the code that it quotes."""
    types = line.endswith("mismatched types") and re.search(r"\^ (expected .+, found .+)", cleaned)
    return (types[1],) if types else ()


def _failed_test(lines: list[str]) -> str:
    match = FAILED_TEST.search("\n".join(lines))
    return next(name for name in match.groups() if name).strip() if match else ""
