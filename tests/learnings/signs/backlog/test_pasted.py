"""A backlog that was copied from a chat or a web page."""

import pytest
import yaml

from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog

HEAD = "version: 1\nlearnings:\n"
ENTRY = """\
  - id: {}
    status: pending
    title: Wait 5\xa0s
    problem: It times out.
    solution: |
      ```
      sleep 5
      ```
    target: CLAUDE.md
"""
ONE, TWO = ENTRY.format("one"), ENTRY.format("two")
CLEAN = HEAD + ONE + TWO
PASTED = {
    "fenced": f"```yaml\n{CLEAN}```\n",
    "fence never closed": f"```\n{CLEAN}",
    "appended below the fence": f"```yaml\n{HEAD}{ONE}```\n{TWO}",
    "no-break space after the first key": CLEAN.replace(": ", ":\xa0", 1),
    "no-break space after every key": CLEAN.replace(": ", ":\xa0"),
    "no-break indentation": CLEAN.replace("  ", "\xa0 "),
}


@pytest.mark.parametrize("text", PASTED.values(), ids=PASTED)
def test_it_reads_edits_and_repairs_like_a_clean_one(text):
    read, clean = read_backlog(text.encode()), read_backlog(CLEAN.encode())
    assert [entry.content for entry in read.entries] == [entry.content for entry in clean.entries]
    assert ([problem.unread for problem in read.problems], clean.problems) == ([False], [])
    edited = edit_backlog(text.encode(), {("one", 1): {"status": "applied"}})
    assert edited.decode() == text.replace("pending", "applied", 1)
    assert len(read_backlog(edit_backlog(edited, {}, [{"title": "New"}])).entries) == 3
    assert yaml.safe_load(repair_backlog(text.encode())) == yaml.safe_load(CLEAN)


@pytest.mark.parametrize("text", ["```yaml\n```\n", "```yaml\nlearnings: []\n```"])
def test_an_empty_one_can_be_added_to(text):
    assert len(read_backlog(edit_backlog(text.encode(), {}, [{"title": "New"}])).entries) == 1
