"""Generated backlogs, whose every line and meaning the test knows without asking the reader."""

from dataclasses import dataclass

import yaml
from hypothesis import given
from hypothesis import strategies as st

from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.entries import EditError
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog

# A value as typed, with `~` for its key's indentation, and the text that it means.
VALUES = [
    ("Plain café", "Plain café"),
    ("Noted  # a comment", "Noted"),
    ("Two\n~  lines", "Two lines"),
    ('"Quoted: \\"yes\\""', 'Quoted: "yes"'),
    ("'It''s\n\n~  long\n\n'", "It's\nlong"),
    ("|\n~  One\n\n~  - id: fake\n~    title: Fake\n~  # text", "One\n\n- id: fake\n  title: Fake\n# text"),
    (">- # folded\n~  One\n~  two", "One two"),
    ("|+\n~    Deep\n", "Deep"),
    ("no", "no"),
    ("Error: it broke", "Error: it broke"),
    ("`code` first", "`code` first"),
    ("'Left open", "Left open"),
    ('"Left open', "Left open"),
    ("The users'", "The users'"),
    ("Stale\n~KEY: Fresh", "Fresh"),
    ("|\n~KEY-by: auto\n~  Parted", "Parted"),
    ("\n~  - a\n~  - b", "- a\n- b"),
]
TAILS = [
    "",
    "~# A note\n",
    "~source:\n~  tool: Bash\n~  error: 'a\n\n~    b\n\n'\n",
    '~source:\n~at: "now"\n~  tool: Bash\n',
    "~source:\n~  error: a: b\n",
    "~tags:\n~- one\n~- two\n",
    "~related:\n~  - id: other\n",
    "~??? lost\n",
]
BETWEEN = [
    "",
    "",
    "\n",
    "# Later\n",
    "learnings:\n",
    "by: me\nlearnings:\n",
    "---\nlearnings:\n",
    "=======\n",
]
PIECES = [
    *"\n\n \t\r#:'\"\\-|>&*!é→🔥\x00\x1b\x85\u2028",
    "- id: x",
    "title: y",
    "no",
    "1.10",
    "<<<<<<< ",
    "---",
]
ANY_TEXT = st.text() | st.lists(st.sampled_from(PIECES)).map("".join)


@dataclass
class Generated:
    parts: list[str]
    """The text above each entry, then the entry, and so on."""
    meant: list[dict[str, str]]
    newline: str
    encoding: str

    def saved(self, text):
        return text.replace("\n", self.newline).encode(self.encoding)

    @property
    def data(self):
        return self.saved("".join(self.parts))


@st.composite
def backlogs(draw):
    parts, meant = [], []
    for number in range(draw(st.integers(1, 4))):
        dash = " " * draw(st.sampled_from([2, 2, 0]))
        name = draw(st.sampled_from([f"~id: sign-{number}\n", "~id: twice\n", ""]))
        text, fields = name + "~status: pending\n", {"status": "pending", "target": "CLAUDE.md"}
        for key in ("title", "problem", "solution"):
            typed, fields[key] = draw(st.sampled_from(VALUES))
            text += f"~{key}: {typed.replace('KEY', key)}\n"
        text += "~target: CLAUDE.md\n" + draw(st.sampled_from(TAILS))
        above = draw(st.sampled_from(BETWEEN)) if number else "# Café\nversion: 1\nlearnings:\n"
        parts += [above, text.replace("~", dash + "- ", 1).replace("~", dash + "  ")]
        meant.append(fields)
    encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return Generated(parts, meant, draw(st.sampled_from(["\n", "\r\n", "\r"])), draw(encodings))


@st.composite
def mangled(draw):
    text = "".join(draw(backlogs()).parts)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(["", *PIECES])) + text[start + draw(st.integers(0, 9)) :]
    return text.encode()


def said(entries):
    names = ("status", "target", "title", "problem", "solution")
    return [{name: getattr(entry, name) for name in names} for entry in entries]


def contents(data):
    return [entry.content for entry in read_backlog(data).entries]


@given(backlogs())
def test_every_entry_is_read_as_meant(backlog):
    assert said(read_backlog(backlog.data).entries) == backlog.meant


@given(backlogs(), st.integers(0, 3), st.sampled_from(["title", "problem", "solution", "why"]), ANY_TEXT)
def test_an_edit_leaves_every_other_entry_and_byte(backlog, place, key, text):
    place %= len(backlog.meant)
    expected = contents(backlog.data)
    entry = read_backlog(backlog.data).entries[place]
    result = edit_backlog(backlog.data, {entry.key: {key: text, "status": "applied"}})

    after = result.decode(backlog.encoding)
    assert after.startswith("".join(backlog.parts[: 2 * place + 1]).replace("\n", backlog.newline))
    assert after.endswith("".join(backlog.parts[2 * place + 2 :]).replace("\n", backlog.newline))
    (expected[place]["extra"] if key == "why" else expected[place])[key] = text.replace(
        "\0", "\ufffd"
    ).strip()
    expected[place]["status"] = "applied"
    assert contents(result) == expected


@given(backlogs(), st.integers(0, 3))
def test_a_new_status_changes_one_word(backlog, place):
    place %= len(backlog.meant)
    data, entry = backlog.data, read_backlog(backlog.data).entries[place]
    backlog.parts[2 * place + 1] = backlog.parts[2 * place + 1].replace("pending", "applied")
    lines = (
        edit_backlog(data, {entry.key: {"status": "applied"}}).decode(backlog.encoding).split(backlog.newline)
    )
    pin = [line for line in lines if entry.id_generated and line.endswith(f" id: {entry.id}")]
    assert [line for line in lines if line not in pin] == "".join(backlog.parts).split("\n")


@given(backlogs(), ANY_TEXT)
def test_an_addition_only_adds(backlog, text):
    result = edit_backlog(backlog.data, {}, [{"id": "new", "problem": text}])
    assert contents(result)[:-1] == contents(backlog.data)
    assert result.startswith(backlog.data)


@given(ANY_TEXT, st.sampled_from(["old", "'old'", '"old"', "|\n      old", ">\n      old"]))
def test_any_text_comes_back_from_plain_pyyaml(text, old):
    text = text.replace("\0", "")
    data = f"learnings:\n  - id: a\n    problem: {old}\n".encode()
    result = edit_backlog(data, {("a", 1): {"problem": text, "why": text}}, [{"id": "b", "title": text}])
    first, second = yaml.safe_load(result)["learnings"]
    assert [first["problem"], first["why"], second["title"]] == [text] * 3


@given(backlogs())
def test_a_repair_keeps_every_entry_and_comment(backlog):
    repaired = repair_backlog(backlog.data)
    loaded = yaml.safe_load(repaired)["learnings"]
    assert [{key: fields[key].strip() for key in backlog.meant[0]} for fields in loaded] == backlog.meant
    assert contents(repaired) == contents(backlog.data)
    assert repair_backlog(repaired) == repaired
    assert (repaired != backlog.data) == read_backlog(backlog.data).repairable
    before, after = "".join(backlog.parts), repaired.decode(backlog.encoding.replace("cp1252", "utf-8"))
    for kept in ("# Café", "# A note", "# Later", "# a comment", "# folded", "??? lost"):
        assert after.count(kept) == before.count(kept)


@given(backlogs(), st.data())
def test_a_broken_entry_costs_no_other(backlog, data):
    place = data.draw(st.integers(0, len(backlog.meant) - 1))
    text = backlog.parts[2 * place + 1]
    cut = data.draw(st.integers(0, len(text) - 1))
    backlog.parts[2 * place + 1] = text[:cut] + data.draw(st.sampled_from([*PIECES, "[", "{"])) + text[cut:]
    read = said(read_backlog("".join(backlog.parts).encode()).entries)
    above, below = backlog.meant[:place], backlog.meant[place + 1 :]
    assert (read[: len(above)], read[len(read) - len(below) :]) == (above, below)


@given(st.lists(ANY_TEXT, min_size=2, max_size=2), st.sampled_from([None, "'", '"', "|", ">"]), st.booleans())
def test_what_pyyaml_writes_is_read_as_pyyaml_reads_it(texts, style, flow):
    entries = [{"id": "a", "problem": text.replace("\0", "")} for text in texts]
    data = yaml.dump({"learnings": entries}, default_style=style, default_flow_style=flow, width=30).encode()
    problems = [entry.problem for entry in read_backlog(data).entries]
    assert problems == [entry["problem"].strip() for entry in entries]


@given(mangled())
def test_whatever_the_damage_a_change_is_exact_or_refused(data):
    entries, expected = read_backlog(data).entries, contents(data)
    try:
        assert contents(repair_backlog(data)) == expected
        if entries:
            expected[0]["status"] = "applied"
            assert contents(edit_backlog(data, {entries[0].key: {"status": "applied"}})) == expected
    except EditError:
        assert read_backlog(data).problems
