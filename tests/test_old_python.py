"""The source works on every Python that the project accepts, not only the one that runs the tests."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
PACKAGES = ("config", "core", "claudestep", "dashboard", "learnings")


def test_a_group_that_repeats_possessively_is_atomic():
    """Debian 12's Python 3.11.2 keeps what a failed round of `(?:…)*+` read. It gets `(?>…)*+` right."""
    source = "".join(file.read_text() for package in PACKAGES for file in (CHECKOUT / package).rglob("*.py"))
    groups = re.findall(r"(\((?:[^()\n]|\([^()\n]*\))*\))[*+?]\+", source)
    assert groups
    assert [group for group in groups if not group.startswith("(?>")] == []
