import json

import pytest
import yaml

from learnings.signs.backlog.edit import edit_backlog, preview_entry, render_entry
from learnings.signs.backlog.entries import EditError
from learnings.signs.backlog.read import read_backlog

A = ("a", 1)
TOP = "learnings:\n  - id: a\n"
BOTTOM = "  - id: b\n    title: B\n"
NEW = {"id": "new", "status": "pending", "title": "no", "problem": "One\nTwo", "source": {"tool": "Bash"}}


def edited(text, changes, *others):
    return edit_backlog(text.encode(), changes, *others).decode()


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("old  # why", "new", "new  # why"),
        ("'old' # why", "it's", "'it''s' # why"),
        ('"old"', "new", '"new"'),
        ("old", "yes", '"yes"'),
        ("old", "a: b", '"a: b"'),
        ("&name old", "new", "&name new"),
        ("old # why", "one\ntwo", "|- # why\n      one\n      two"),
        ("| # why\n        old\n        text\n", "one\ntwo\n", "| # why\n        one\n        two\n"),
        (">\n      old", "new", ">-\n      new"),
        ("old\n        # deep", "one\ntwo", '"one\\ntwo"\n        # deep'),
        ("# why", "new", "new # why"),
        ("\n      - old\n      - list", "new", "new"),
        ("said: this", "new", "new"),
        ("'old\n\n'", "new", "'new'"),
        ("|\n    by: auto\n      old", "new", "new\n    by: auto"),
        ("first\n    problem: second", "new", "first\n    problem: new"),
        ("|\n      same", "same", "|\n      same"),
    ],
)
def test_a_value_is_replaced_in_place(old, value, new):
    before, after = (f"{TOP}    problem: {text}\n{BOTTOM}" for text in (old, new))
    assert edited(before, {A: {"problem": value}}) == after


def test_a_new_key_goes_after_the_entrys_last_line():
    top = TOP + "    source:\n      tool: Bash\n"
    assert edited(top + "  # B\n" + BOTTOM, {A: {"why": "Old"}}) == top + "    why: Old\n  # B\n" + BOTTOM


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{TOP}    why: Old # note\n  # B\n{BOTTOM}", f"{TOP}  # B\n{BOTTOM}"),
        (f"{TOP}    why: |\n      One\n      Two\n    title: A\n", f"{TOP}    title: A\n"),
        (f"{TOP}    why: One\n    why: Two\n", TOP),
        (f"{TOP}    why:", TOP.rstrip()),
        (TOP, TOP),
        ("learnings:\n  - why: Old\n    id: a\n", TOP),
        ('{"learnings": [{"id": "a", "why": "Old"}]}', '{"learnings": [{"id": "a"}]}'),
        ("learnings: [{why: Old, id: a}]", "learnings: [{id: a}]"),
        (
            f"{TOP}<<<<<<< ours\n    why: Old\n=======\n    by: me\n>>>>>>> theirs\n",
            f"{TOP}<<<<<<< ours\n\n=======\n    by: me\n>>>>>>> theirs\n",
        ),
    ],
)
def test_none_takes_a_key_out(before, after):
    assert edited(before, {A: {"why": None}}) == after


def test_a_new_key_keeps_clear_of_damage():
    damage = "    source:\n    by: auto\n      tool: Bash\n  tags:\n"
    assert edited(TOP + damage, {A: {"why": "Old"}}) == TOP + "    why: Old\n" + damage


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_stay(encoding, newline):
    def saved(text):
        return (TOP + "    title: Café\n" + text).replace("\n", newline).encode(encoding)

    result = edit_backlog(saved("    status: pending\n"), {A: {"status": "rejected", "why": "Déjà vu"}})
    why = r'"D\u00e9j\u00e0 vu"' if encoding == "cp1252" else "Déjà vu"
    assert result == saved(f"    status: rejected\n    why: {why}\n")


def test_only_ascii_is_added_to_a_file_that_is_not_utf8():
    result = edit_backlog((TOP + "    title: Café\n").encode("cp1252"), {A: {"title": "é → 🔥"}})
    assert result.decode("cp1252") == TOP + '    title: "\\u00e9 \\u2192 \\U0001f525"\n'


def test_only_the_named_occurrence_changes():
    text = TOP + "    status: pending\n  - id: a\n    status: pending\n"
    assert edited(text, {("a", 2): {"status": "applied"}}) == text.removesuffix("pending\n") + "applied\n"


def test_a_generated_id_is_pinned_and_the_others_keep_theirs():
    result = edited("learnings:\n" + "  - title: Same\n" * 3, {("same-2", 1): {"title": "Other"}})
    assert [(one.id, one.id_generated) for one in read_backlog(result.encode()).entries] == [
        ("same", True),
        ("same-2", False),
        ("same-3", True),
    ]


@pytest.mark.parametrize(
    "text",
    [None, "", "# Soon", "learnings:", "learnings: [] # none\n", "learnings: null\nby: me\n",
     "version: 1\n", "---\n", "{}", '{"learnings": []}', "learnings: [{id: a}]\n",
     "learnings:\n- id: a\nby: me\n", TOP + "learnings: []\n", "---\nversion: 1\n...\n"],
)  # fmt: skip
def test_any_backlog_can_be_added_to(text):
    result = edit_backlog(None if text is None else text.encode(), {}, [NEW], {"extracted-from": "s1"})
    loaded = yaml.safe_load(result)
    assert (loaded["learnings"][-1], loaded["extracted-from"]) == (NEW, "s1")
    assert result.count(b"#") == (text or "").count("#")


def test_an_addition_joins_the_last_list_at_its_indentation():
    text = TOP + "learnings:\n- id: b\n"
    assert edited(text, {}, [{"title": "Next one"}]) == (
        text + "- id: next-one\n  status: pending\n  title: Next one\n"
    )


def test_an_addition_stays_out_of_a_conflict():
    text = "learnings:\n<<<<<<< HEAD\n  - id: a\n=======\n  - id: b\n>>>>>>> topic\n"
    assert edited(text, {}, [NEW]) == text + render_entry(NEW)


def test_a_new_key_stays_on_its_own_side_of_a_conflict():
    ours, rest = "learnings:\n<<<<<<< HEAD\n  - id: a\n", "=======\n  - id: b\n>>>>>>> x\n    title: Shared\n"
    assert edited(ours + rest, {A: {"why": "Old"}}) == ours + "    why: Old\n" + rest


def test_text_cannot_change_which_encoding_the_file_is_taken_for():
    data = edit_backlog((TOP + "    title: Café\n").encode("cp1252"), {A: {"problem": "Shown as Ã©"}})
    (entry,) = read_backlog(data).entries
    assert (entry.title, entry.problem) == ("Café", "Shown as Ã©")


@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_json(indent):
    text = json.dumps({"version": 1, "learnings": [{"id": "a", "status": "pending"}]}, indent=indent)
    result = edited(text, {A: {"status": "rejected", "why": 'a\n"b"'}}, [NEW])
    assert json.loads(result)["learnings"] == [{"id": "a", "status": "rejected", "why": 'a\n"b"'}, NEW]


@pytest.mark.parametrize(
    "text",
    [
        TOP + "    status: &shared pending\n  - id: b\n    status: *shared\n  - id: c\n",
        "learnings:\n<<<<<<< HEAD\n  - id: a\n=======\n  - id: b\n>>>>>>> x\n"
        "    status: pending\n  - id: c\n",
        "learnings:\n  - id: c\n",
    ],
    ids=["alias", "conflict", "absent"],
)
def test_a_change_that_would_reach_another_entry_is_refused_by_key(text):
    with pytest.raises(EditError) as refusal:
        edited(text, {("c", 1): {"status": "applied"}, A: {"status": "applied"}})
    assert refusal.value.key == A


def test_an_addition_cannot_take_an_id():
    with pytest.raises(EditError, match="already has"):
        edited("learnings:\n  - title: New\n", {}, [NEW])


@pytest.mark.parametrize("data", [b"version: 2\nlearnings: []\n", b"\0\1\0\0\2\0\0", b"jobs: {}\n"])
def test_an_unreadable_file_is_never_written(data):
    with pytest.raises(EditError) as refusal:
        edit_backlog(data, {}, [NEW])
    assert refusal.value.key is None


@pytest.mark.parametrize(
    "text",
    [
        TOP + "    status: pending # new\n    problem: a: b\n" + BOTTOM,
        '{"learnings": [{"id": "a", "status": "pending"}, {"id": "b"}]}',
        "learnings:\n- {id: a}\n",
    ],
)
def test_a_preview_shows_the_real_edit(text):
    fields = {"status": "rejected", "rejection-reason": "One\nTwo"}
    before, after = (read_backlog(data.encode()).entries[0] for data in (text, edited(text, {A: fields})))
    assert preview_entry(before.text, fields) == after.text != before.text
