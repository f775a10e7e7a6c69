import pytest
import yaml

from learnings.signs.backlog.entries import EditError
from learnings.signs.backlog.repair import repair_backlog

TOP = "learnings:\n  - id: a\n"


@pytest.mark.parametrize(
    ("damaged", "repaired"),
    [
        (TOP + "learnings: # more\n  - id: b\n", TOP + "# more\n  - id: b\n"),
        (TOP + "by: me\nlearnings:\n  - id: b\n", "by: me\n" + TOP + "  - id: b\n"),
        ("learnings: [] # all\n  - id: a\n", "learnings: # all\n  - id: a\n"),
        ("  - id: a\n", TOP),
        (TOP + "- id: b # B\n  title: B\n  - id: c\n", TOP + "  - id: b # B\n    title: B\n  - id: c\n"),
        (TOP + "    # why\n    title: a: b\n", TOP + '    # why\n    title: "a: b"\n'),
        (TOP + "    title: no # sic\n", TOP + '    title: "no" # sic\n'),
        (TOP + "    title: A\n    title: B\n", TOP + "    # title: A\n    title: B\n"),
        (TOP + "    problem: |\n    by: me\n      Text\n", TOP + "    problem: |\n      Text\n    by: me\n"),
        (TOP + "    source:\n      tool: x\n      error: a: b\n",
         TOP + '    source:\n      tool: x\n      error: "a: b"\n'),
        (TOP + "  - a note\n", TOP + "# - a note\n"),
        ("learnings:\n\t- id: a\n\t\ttitle: A\n", TOP + "    title: A\n"),
        (TOP + "<<<<<<< HEAD\n  - id: b\n=======\n  - id: c\n>>>>>>> x\n    title: T\n",
         TOP + "  - id: b\n    title: T\n  - id: c\n    title: T\n"),
        ("version: 1\n" + TOP + "---\nversion: 1\nlearnings:\n  - id: b\n",
         "# version: 1\nversion: 1\n" + TOP + "  - id: b\n"),
        ('{"learnings": [{"id": 1.10}]}', '{"learnings": [{"id": "1.10"}]}'),
        ('{"version": 1, "learnings": [{"id": "a"} {"id": "b"}]}', "version: 1\n" + TOP + "  - id: b\n"),
        (TOP + "    title: \x1b[0m\n", TOP + '    title: "\\u001b[0m"\n'),
        (TOP + '    title: "\\ud83d\\udd25"\n', TOP + "    title: 🔥\n"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_repair_changes_only_what_is_wrong(damaged, repaired, newline):
    newline = newline if "\n" in damaged else "\n"
    damaged, repaired = (text.replace("\n", newline).encode() for text in (damaged, repaired))
    assert repair_backlog(damaged) == repaired
    assert repair_backlog(repaired) == repaired


def test_warnings_about_content_need_no_repair():
    data = (TOP + "    status: duplicate\n  -   id: a").encode("utf-16")
    assert repair_backlog(data) == data


def test_an_encoding_that_yaml_lacks_becomes_utf8():
    repaired = repair_backlog((TOP + "    title: Café\n").encode("cp1252"))
    assert yaml.safe_load(repaired) == {"learnings": [{"id": "a", "title": "Café"}]}


def test_an_unreadable_file_is_refused():
    with pytest.raises(EditError, match="version 2"):
        repair_backlog(b"version: 2\nlearnings:\nlearnings:\n")
