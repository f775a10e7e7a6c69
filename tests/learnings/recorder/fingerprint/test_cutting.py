import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.recorder.fingerprint import cutting
from learnings.recorder.fingerprint.cutting import cut
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.fingerprint.key_line import find_key_line

NOISE = "".join(f"step {n} done\n" for n in range(3000))


def test_a_short_log_is_left_alone():
    assert cut("one\ntwo") == "one\ntwo"


@pytest.mark.parametrize("cause", ["KeyError: 'id'", "\x1b[31mKeyError\x1b[0m: 'id'"])
def test_the_cause_survives_in_the_middle_of_a_huge_log(cause):
    kept = cut(f"first\n{NOISE}{cause}\n{NOISE}last")
    assert kept.startswith("first\n")
    assert kept.endswith("\nlast")
    assert kept.count("characters cut by Signbook") == 2
    assert fingerprint(kept).digest == fingerprint("KeyError: 'id'").digest


@given(
    st.lists(st.tuples(st.sampled_from(["x", "ok\n", "Error: no\n", "\n"]), st.integers(1, 1500)), max_size=5)
)
def test_the_marks_account_for_every_character(runs):
    log = "".join(text * count for text, count in runs)
    kept = cut(log, 2000)
    mark = r"\n\[… ([\d,]+) characters cut by Signbook …\]\n"
    missing = sum(int(count.replace(",", "")) for count in re.findall(mark, kept))
    assert len(kept) <= 2000
    assert len(re.sub(mark, "", kept)) + missing == len(log)


@pytest.mark.parametrize("cause", ["KeyError: 'id'", "\x1b[31mKeyError\x1b[0m: 'id'", "sh: 1: jq: not found"])
def test_the_rules_read_little_of_a_log_of_megabytes(cause, monkeypatch):
    read = []
    monkeypatch.setattr(cutting, "find_key_line", lambda log: read.append(len(log)) or find_key_line(log))
    noise = "tests/test_errors.py::TestError::test_failed_login PASSED\n" * 40_000
    kept = cut(f"{noise}{cause}\n{noise}")
    assert fingerprint(kept).digest == fingerprint(cause).digest
    assert sum(read) < cutting.READ_WHOLE
