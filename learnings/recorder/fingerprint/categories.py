"""Suggests one of the format's five categories from an error's key line."""

import re

# The first rule that matches decides, so specific causes stand above general ones.
RULES = tuple(
    (category, re.compile(expression, re.I))
    for category, expression in (
        (
            "architecture",
            r"circular (?:import|dependenc|reference)|import cycle|cyclic|dependency cycle"
            r"|partially initialized|too complex|cyclomatic|layer\w* violation|not allowed to import"
            r"|no-restricted-imports|coupling",
        ),
        (
            "syntax",
            r"Syntax ?Error|IndentationError|TabError|pars(?:e|ing) error"
            r"|unexpected (?:token|EOF|end of|indent)|unterminated|unclosed|unmatched|\bTS1\d{3}\b"
            r"|'.' expected|expected (?:one of )?[`'][;,)}\]]|not formatted|would reformat|bad substitution"
            r"|missing semicolon|illegal start of",
        ),
        (
            "integration",
            r"Cannot find module ['\"]\.|has no exported member|cannot import name|\bTS2305\b",
        ),
        (
            "environment",
            r"command not found|not recognized as|: not found$|No module named"
            r"|Cannot find (?:module|package)|module not found|ClassNotFound|NoClassDefFound"
            r"|no required module|can't find crate|missing script|no rule to make|ENOENT|EACCES|ENOSPC"
            r"|EADDRINUSE|EISDIR|ERESOLVE|no such file|FileNotFound|(?:path|file|directory) does not exist"
            r"|permission denied|address already in use|no space left|out of memory|environment variable"
            r"|env var|is not set|not installed|ImproperlyConfigured|unsupported (?:engine|class)"
            r"|requires (?:python|node|go)|(?:unknown|unrecognized) (?:option|flag|arg)"
            r"|not a git repository|no upstream branch|docker daemon",
        ),
        (
            "integration",
            r"ECONN|ETIMEDOUT|ENOTFOUND|connection (?:refused|reset|closed|error)|ConnectException"
            r"|timed? ?out|deadline exceeded|deadlock|\b(?:40[0-9]|41[05]|42[29]|50[0-4])\b|unauthori[sz]ed"
            r"|\bCORS\b|certificate|IntegrityError|OperationalError|no such (?:table|column)"
            r"|(?:relation|column) \S+ does not exist|violates .* constraint|merge conflict|rejected\]"
            r"|API contract",
        ),
        (
            "logic",
            r"assert|\bexpect(?:ed\b|\()|\bwant\b"
            r"|(?:Type|Value|Key|Index|Attribute|Name|Reference|Range)Error|ZeroDivision"
            r"|divi(?:de|sion) by zero|NullPointer|nil pointer|out of (?:range|bounds)|OutOfBounds"
            r"|Illegal(?:State|Argument)|unwrap\(\)|mismatched types|\bTS2\d{3}\b|\bE0\d{3}\b|undefined"
            r"|cannot find symbol|RecursionError|StackOverflow",
        ),
    )
)
PLACE = re.compile(r"[:(]\d+(?:[:,]\d+)?\)?:|\bline \d+")


def suggest_category(line: str) -> str:
    """A category, or "" where no rule applies: no suggestion is better than a guess."""
    line = PLACE.sub("", line)  # Line 404 is no HTTP status.
    return next((category for category, expression in RULES if expression.search(line)), "")
