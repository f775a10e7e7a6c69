import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.signs.instructions.corrections import Correction, correct
from learnings.signs.instructions.write import InstructionsError, SignText, add_block

FIX = Correction("- Read `a.yml`.", "- Read `a.yaml`.")


@pytest.mark.parametrize(
    "layout",
    [
        b"# App\n\n%s\n- Test.\n",
        b"\xef\xbb\xbf%s\r\n- Test.\r\n",
        b"# App\r\n\r\n%s\n- Test.\r\n",
        b"# App\r%s\r",
        b"- Lint:\n  %s  \n",
        b"# Caf\xe9\n%s",
    ],
)
def test_every_other_byte_stays(layout):
    assert correct(layout % b"- Read `a.yml`.", FIX) == layout % b"- Read `a.yaml`."


def test_a_file_keeps_its_encoding():
    assert correct("- Read `a.yml`.\r\n".encode("utf-16"), FIX) == "- Read `a.yaml`.\r\n".encode("utf-16")


def test_a_neighbouring_line_keeps_bytes_that_are_not_utf8():
    correction = Correction("Café\nOld", "Café\nNew")
    assert correct(b"Caf\xe9\r\nOld\n", correction).startswith(b"Caf\xe9\r\nNew")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- a\n- x\n- b\n", "- a\n- b\n"),
        ("a\n\n- x\n\nb\n", "a\n\nb\n"),
        ("a\n\n- x\n", "a\n"),
        ("a\n- x", "a"),
    ],
)
def test_a_removal_leaves_no_gap(before, after):
    assert correct(before.encode(), Correction("- x", "")).decode() == after


@pytest.mark.parametrize(
    ("text", "correction", "reason"),
    [
        ("- Read `a.yml`. Or not.\n", FIX, "not in the file as whole lines"),
        ("- Read `a.yml`.\n\n- Read `a.yml`.\n", FIX, "at line 1 and at line 3"),
        ("a\nb\n", Correction("a", "a\nb"), "not in the file"),
        ("a\n", Correction("", "b"), "no old text"),
        ("a\n\nb\n", Correction("a", "```\na2"), "code fences"),
        ("a\n", Correction("a", "See @~/.ssh/config"), "outside the repository"),
        ("a\n", Correction("a", "- b <!-- signbook:sign id=x -->"), "marker"),
    ],
)
def test_what_cannot_be_made_safely_is_refused(text, correction, reason):
    with pytest.raises(InstructionsError, match=reason):
        correct(text.encode(), correction)


def test_a_signs_own_lines_are_not_corrected():
    data = add_block(b"", SignText("seed", "Seed first", "Slow.", "Seed.", "manual"))
    with pytest.raises(InstructionsError, match="the sign seed"):
        correct(data, Correction("**Solution**: Seed.", "**Solution**: Never."))


def test_the_first_bullet_of_a_list_is_put_back_without_a_gap():
    lines, removal = ["## Rules", "", "- a", "- b"], Correction("- a", "")
    assert removal.reversal(lines).made_in(removal.made_in(lines)) == lines


LINES = st.lists(st.sampled_from(["- a", "- b", "  - a", "text", "", "## Part"]), max_size=8)


@given(LINES, LINES, st.sampled_from([[], ["- b"], ["- a", "more"], ["new"]]))
def test_the_chosen_copy_of_a_line_is_corrected_and_can_be_put_back(above, below, new):
    lines = ["# Notes", *above, "- a", *below, "End."]
    row = 1 + len(above)
    correction = Correction.of(lines, range(row, row + 1), new)
    made = correction.made_in(lines)
    assert [*filter(None, made)] == [*filter(None, [*lines[:row], *new, *lines[row + 1 :]])]
    assert correction.places(made) == []
    assert correction.reversal(lines).made_in(made) == lines
