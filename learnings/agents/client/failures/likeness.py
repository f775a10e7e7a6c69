"""Tells whether two paths, names or programs mean the same thing."""

import re
from collections import Counter
from difflib import SequenceMatcher
from pathlib import PurePosixPath

COMMON_STEMS = frozenset({"index", "__init__", "main", "mod", "readme", "page", "route", "types"})


def same_file(missing: str, found: str) -> bool:
    """Whether two paths plausibly mean one file: the same name elsewhere, or another extension in place."""
    first, second = (PurePosixPath(path.replace("\\", "/")) for path in (missing, found))
    if first.name == second.name:
        # Every package has an index, so there the folder must agree as well.
        return first.stem.lower() not in COMMON_STEMS or first.parent.name == second.parent.name
    return (first.parent, first.stem) == (second.parent, second.stem)


def resemble(first: str, second: str) -> bool:
    """Whether two names could be two spellings of one, as `typecheck` and `type-check` are."""
    first, second = (re.sub(r"[\W_]", "", name).lower() for name in (first, second))
    is_part = min(len(first), len(second)) >= 4 and (first in second or second in first)
    return is_part or SequenceMatcher(None, first, second).ratio() >= 0.75


def same_job(first: str, second: str) -> bool:
    """Whether two scripts' names differ only in spelling. `migrate-down` does not do what `migrate` does."""
    one, other = (
        Counter(re.sub(r"[\W_](?:unit|all|run)\b|[\W_]", "", name.lower())) for name in (first, second)
    )
    return (one - other).total() + (other - one).total() <= 1


def without_version(program: str) -> str:
    """Such as `python` of `/usr/bin/python3.13`."""
    return PurePosixPath(program).name.rstrip("0123456789.")


def starts(launcher: str, program: str) -> bool:
    """Whether it is another way to start `program`, as `./gradlew` and `uv run pytest` are."""
    return without_version(program) in launcher.replace(" compose", "-compose")
