"""Characters that a model reads but a person does not see."""

import re

HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0e\ufeff\uffa0\ufff9-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
    # One emoji selector after a symbol or keycap digit is ordinary; anywhere else it can carry data.
    "|(?<![#*0-9\u00a9\u00ae\u203c-\u3299\U0001f000-\U0001faff])\ufe0f"
)


def reveal(text: str) -> str:
    """`text` with each hidden character spelled out, such as ⟦U+200B⟧. Safe to print on a terminal."""
    return HIDDEN.sub(lambda found: f"⟦U+{ord(found[0]):04X}⟧", text)


def has_hidden(text: str) -> bool:
    return HIDDEN.search(text) is not None


def one_line(text: str) -> str:
    """`text` on one line and without hidden characters, for commit messages and headings."""
    return " ".join(HIDDEN.sub("", " ".join(text.split())).split())
