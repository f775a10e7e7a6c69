"""Finds the cause inside an exception that only wraps another, in the forms that languages print."""

import re

EXCEPTION = r"(?:[\w$]+(?:\.|::))*(?:[A-Z][\w$]*)?(?:Error|Exception|Failure|DoesNotExist|Timeout|Interrupt)"
PYTHON_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\):\n(?:[ \t].*\n)+([A-Za-z_][\w.]*(?::.*)?)$", re.M
)
RAISED_FROM = "The above exception was the direct cause"
RAISED_WHILE_HANDLING = "During handling of the above exception"
THEN = " … then "
CAUSED_BY = re.compile(r"^ *Caused by: (\S.*)", re.M)
# In each, the last match is the innermost cause.
INNER_CAUSES = tuple(
    re.compile(expression, re.M)
    for expression in (
        rf"^ *(?:\[cause\]|cause): ({EXCEPTION}\b.*?)(?: \{{)?$",  # Node
        rf"---> ({EXCEPTION}\b(?:(?!--->).)*)$",  # .NET
        r"^Caused by:\n(?: +\d+: .*\n)* +(?:\d+: )?(\S.*)",  # Rust
        r"^Execution failed for task .*\n(?: *> .*\n)* *> (.+)",  # Gradle
    )
)
FIRST_IN_GROUP = re.compile(rf"^ +\| ({EXCEPTION}(?:: .*)?)$", re.M)
PROGRAM_FAILED = re.compile(r"^(?:subprocess\.CalledProcessError|Error: Command failed): .*", re.M)


def inner_cause(log: str) -> str:
    """The line of the innermost cause, or "" if the log shows no wrapped exception."""
    if stated := CAUSED_BY.findall(log):
        return str(stated[-1])
    if "ExceptionGroup: " in log and (member := FIRST_IN_GROUP.search(log)):
        return member[1]
    if tracebacks := list(PYTHON_TRACEBACK.finditer(log)):
        return _start_of_chain(log, tracebacks)
    return next((found[-1] for expression in INNER_CAUSES if (found := expression.findall(log))), "")


def with_cause_stated(lines: list[str]) -> list[str]:
    """Appends a `Caused by:` line, so that the innermost cause survives when other lines are dropped."""
    log = "\n".join(lines)
    cause = "" if CAUSED_BY.search(log) else inner_cause(log)
    return [*lines, f"Caused by: {cause}"] if cause else lines


def output_of_program(log: str) -> str:
    """If the log's exception says only that a program failed, the rest: what that program printed."""
    rest = PYTHON_TRACEBACK.sub(lambda found: "" if PROGRAM_FAILED.match(found[1]) else found[0], log)
    rest = PROGRAM_FAILED.sub("", rest)
    return rest if rest != log else ""


def _start_of_chain(log: str, tracebacks: list[re.Match[str]]) -> str:
    last = outer = tracebacks[-1]
    cause = ""
    for inner in reversed(tracebacks[:-1]):
        between, outer = log[inner.end() : outer.start()], inner
        if RAISED_FROM not in between and RAISED_WHILE_HANDLING not in between:
            break
        if ": " in inner[1]:  # A bare TimeoutError says less than what wraps it.
            # A handler may have wrapped the exception or failed by itself, so both count.
            cause = inner[1] if RAISED_FROM in between else f"{inner[1]}{THEN}{last[1]}"
    return cause
