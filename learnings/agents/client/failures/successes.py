"""Checksums of the programs, subcommands and options that worked in a session.

They let a draft that says "this always fails" be checked against other sessions, with no command sent.
"""

import re
import zlib
from functools import lru_cache

from learnings.privacy.words import is_known

# Splitting needs no parser here: a wrong piece only gives a checksum that no draft will ask for.
TEXT = re.compile(r"""<<.*|"(?>[^"\\]|\\.)*+"|'[^']*+'""", re.S)
SEPARATOR = re.compile(r"[|;&\n()]+")
PROGRAM = re.compile(r"[a-z./][\w./-]{0,40}")
SUBCOMMAND = re.compile(r"[a-z][a-z:-]{0,30}")
OPTION = re.compile(r"--?[A-Za-z][A-Za-z-]{0,30}")
CLUSTER = re.compile(r"-[A-Za-z]{2,3}")
MOST_CHARS = 1000


def checksum(*words: str) -> int:
    """Of a program and its subcommands, such as `gh pr diff`, perhaps followed by one option."""
    return zlib.crc32(" ".join(words).encode(errors="replace"))


@lru_cache(maxsize=1024)
def checksums(command: str) -> tuple[int, ...]:
    if "||" in command or "2>/dev/null" in command:  # Either may hide that a step failed.
        return ()
    steps = SEPARATOR.split(TEXT.sub("_", command[:MOST_CHARS]))
    return tuple(found for step in steps for found in _of_step(step.strip()))


@lru_cache(maxsize=4096)
def _of_step(step: str) -> tuple[int, ...]:
    program, *rest = step.split() or [""]
    if not PROGRAM.fullmatch(program):
        return ()
    name = [program]
    for word in rest[:2]:
        if not (SUBCOMMAND.fullmatch(word) and is_known(word)):
            break
        name.append(word)
    options = [word.partition("=")[0] for word in rest]
    options += [f"-{letter}" for word in rest if CLUSTER.fullmatch(word) for letter in word[1:]]
    # `find src -name` has no subcommand, and only a parser that knew the program could tell.
    starts = [name[:count] for count in range(1, len(name) + 1)]
    endings = [(), *((option,) for option in options if OPTION.fullmatch(option))]
    return tuple(checksum(*start, *ending) for start in starts for ending in endings)
