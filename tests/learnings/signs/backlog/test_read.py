import json

import pytest
import yaml

from core.text import limits
from learnings.signs.backlog import outline
from learnings.signs.backlog.entries import generate_id
from learnings.signs.backlog.read import read_backlog

HEAD = "version: 1\nlearnings:\n"


def entry(name, indent=2, **fields):
    fields = {"status": "pending", "title": "Title", "problem": "Bad", "solution": "Good"} | fields
    lines = [f"- id: {name}", *(f"  {key}: {value}" for key, value in fields.items()), "  target: CLAUDE.md"]
    return "".join(" " * indent + line + "\n" for line in lines)


def read(text):
    return read_backlog(text.encode())


def between_others(text):
    """The entries in `text`, after checking that they cost their neighbours nothing."""
    backlog = read(HEAD + entry("first") + text + entry("last"))
    clean = read(HEAD + entry("first") + entry("last")).entries
    assert [backlog.entries[0].content, backlog.entries[-1].content] == [one.content for one in clean]
    return backlog.entries[1:-1], backlog


def ids(backlog):
    return [one.id for one in backlog.entries]


def test_a_clean_backlog_is_read_whole():
    text = (
        "  - id: ports\n    status: Approved\n    title: Free the port\n"
        "    problem: |\n      Port busy.\n\n      Twice.\n"
        "    solution: >\n      Stop the\n      old server.\n"
        "    target: api\\CLAUDE.md\n    confidence: HIGH\n    applied-at: 2026-01-02\n"
        "    source:\n      tool: Bash\n      tries: 3\n      error: null\n"
    )
    backlog = read("version: 1\nextracted-from: null\nlearnings:\n" + text + "  # Later\n")
    (one,) = backlog.entries
    assert one.content == {
        "id": "ports",
        "status": "approved",
        "title": "Free the port",
        "problem": "Port busy.\n\nTwice.",
        "solution": "Stop the old server.",
        "target": "api\\CLAUDE.md",
        "confidence": "high",
        "source": {"tool": "Bash", "tries": "3", "error": ""},
        "extra": {"applied-at": "2026-01-02"},
    }
    assert (one.line, one.text) == (4, text)
    assert backlog.header == {"version": "1", "extracted-from": ""}
    assert (backlog.problems, backlog.repairable, backlog.readable) == ([], False, True)


def test_missing_fields_get_defaults_and_warnings():
    backlog = read(HEAD + "  - title: Only a title\n")
    (one,) = backlog.entries
    assert (one.id, one.status, one.confidence, one.target) == ("only-a-title", "pending", "medium", "")
    assert [problem.message.split()[-1] for problem in backlog.problems] == [
        "problem.",
        "solution.",
        "target.",
    ]


@pytest.mark.parametrize("typed", ["no", "1.10", "2026-01-02", "null", "0x1F", "1:30", "[WIP]", "=", "{a}"])
def test_text_is_not_retyped(typed):
    (one,), backlog = between_others(entry("a", title=typed))
    assert (one.title, backlog.repairable) == (typed, True)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("It said: no such file", "It said: no such file"),
        ("It said: no\n      such file", "It said: no such file"),
        ("`make` fails", "`make` fails"),
        ("**Never** do it", "**Never** do it"),
        ("*nothing", "*nothing"),
        ("!important is ignored", "!important is ignored"),
        ("@scope/name is missing", "@scope/name is missing"),
        ("[api] times out", "[api] times out"),
        ("{{ name }} is empty", "{{ name }} is empty"),
        ("'It doesn't run'", "It doesn't run"),
        ('"It said "no" twice"', 'It said "no" twice'),
        ('"this" and "that"', '"this" and "that"'),
        ('"C:\\Users\\dev"', "C:\\Users\\dev"),
        ('"Hot \\ud83d\\udd25"', "Hot 🔥"),
        ("Typed: \\ud83d\\udd25", "Typed: \\ud83d\\udd25"),
        ('"Never closed', "Never closed"),
        ("|\n      First\nFlush left: too\n- and a bullet", "First\nFlush left: too\n- and a bullet"),
        ("|\n    Level with its key", "Level with its key"),
        ("|\n        Deep\n      less deep", "Deep\nless deep"),
        ("\n      - one\n      - two", "- one\n- two"),
        ("red \x1b[31m and \u2028 on", "red \x1b[31m and \u2028 on"),
        ("|\n    by: auto\n      Parted from its key", "Parted from its key"),
        ('|\n    at: "now"\n    by: auto\n      title: parted\n\n      # text', "title: parted\n\n# text"),
        ('|\n      One\n    at: "now"\n      Two', "One\nTwo"),
    ],
)
def test_damaged_text_is_read_as_meant(typed, meant):
    (one,), backlog = between_others(entry("a", problem=typed))
    assert (one.problem, one.solution, one.target) == (meant, "Good", "CLAUDE.md")
    assert backlog.repairable
    assert backlog.problems
    assert not any(problem.unread for problem in backlog.problems)


@pytest.mark.parametrize("damage", ["", entry("b", problem="a: b")], ids=["valid", "damaged"])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("|\n      Like so:\n      - id: fake\n        title: Fake", "Like so:\n- id: fake\n  title: Fake"),
        ("'One\n\n- id: fake\n\n'", "One\n- id: fake"),
        ("|\n      learnings:\n      ---\n      =======", "learnings:\n---\n======="),
    ],
)
def test_text_that_looks_like_structure_is_text(typed, meant, damage):
    entries, _ = between_others(entry("a", problem=typed) + damage)
    assert (entries[0].problem, len(entries)) == (meant, 2 if damage else 1)


def test_an_open_quote_does_not_swallow_the_next_entry():
    entries, _ = between_others(entry("a", title="'Open") + entry("b", title="The users'"))
    assert [one.title for one in entries] == ["Open", "The users'"]


def test_a_key_inserted_under_source_keeps_both():
    (one,), _ = between_others(
        entry("a") + "    source:\n    by: auto\n      tool: Bash\n      error: a: b\n"
    )
    assert (one.source, one.extra) == ({"tool": "Bash", "error": "a: b"}, {"by": "auto"})


@pytest.mark.parametrize("indent", [0, 1, 4, 6])
def test_entries_at_another_indentation_are_read(indent):
    entries, backlog = between_others(entry("a", indent) + entry("b", indent))
    assert [one.target for one in entries] == ["CLAUDE.md"] * 2
    assert backlog.problems[0].line == 9


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("- id", "  id"), ("- id", "-id"), ("    title", "     title"), ("    title", "   title"),
     ("    title", "\ttitle"), ("    title", "title"), ("title: ", "title:")],
)  # fmt: skip
def test_a_slip_in_one_line_changes_nothing_that_is_read(right, wrong):
    (one,), backlog = between_others(entry("a").replace(right, wrong))
    assert one.content == read(HEAD + entry("a")).entries[0].content
    assert backlog.repairable


@pytest.mark.parametrize("opener", ["    source:\n", "    tags:\n    - one\n"])
def test_an_entry_that_landed_in_a_nested_list_is_still_an_entry(opener):
    entries, _ = between_others(entry("a") + opener + entry("b", indent=4))
    assert [one.id for one in entries] == ["a", "b"]


def test_entries_kept_under_another_key_are_pointed_out():
    backlog = read(HEAD + entry("a") + "    replaces:\n" + entry("b", indent=6) + "archive:\n" + entry("c"))
    assert (ids(backlog), [problem.line for problem in backlog.problems]) == (["a"], [16])


@pytest.mark.parametrize("typed", ["Applied", "applied.", "\uff41pplied"])
def test_a_status_is_understood_however_it_is_typed(typed):
    assert read(HEAD + entry("a", status=typed)).entries[0].status == "applied"


def test_the_pure_python_parser_reads_the_same(monkeypatch):
    text = (
        HEAD + entry("a", title="🔥 é", problem="|\n      é\n") + entry("b", 0, title="a: b", problem="'x'")
    )
    expected = read(text)
    monkeypatch.setattr(outline, "LOADER", yaml.SafeLoader)
    assert read(text) == expected


def test_repeats_are_reported_by_line():
    backlog = read(HEAD + entry("a") + "    status: applied\nlearnings:\n" + entry("a", status="duplicate"))
    assert [(one.key, one.status) for one in backlog.entries] == [
        (("a", 1), "applied"),
        (("a", 2), "duplicate"),
    ]
    assert [problem.line for problem in backlog.problems] == [9, 10, 11, 12]


def test_what_is_no_entry_is_kept_raw():
    entries, backlog = between_others("  - just a note\n" + entry("a") + "    ??? lost\n")
    assert len(entries) == 1
    assert [(part.line, part.text) for part in backlog.fragments] == [
        (9, "  - just a note\n"),
        (16, "    ??? lost\n"),
    ]
    assert [problem.line for problem in backlog.problems if problem.unread] == [9, 16]


def test_text_cut_short_by_a_hash_is_pointed_out():
    (problem,) = read(HEAD + entry("a", title="Revert #12 first")).problems
    assert (problem.line, "comment" in problem.message) == (5, True)


def test_both_sides_of_a_conflict_get_the_lines_that_they_share():
    entries, backlog = between_others(
        "<<<<<<< HEAD\n  - id: ours\n||||||| base\n  - id: old\n=======\n  - id: theirs\n>>>>>>> topic\n"
        "    title: Shared\n    problem: |\n      Both\n"
        "<<<<<<< HEAD\n      ours\n=======\n      theirs\n>>>>>>> topic\n"
        "    solution: Good\n    target: CLAUDE.md\n"
    )
    assert [(one.id, one.line, one.problem, one.target) for one in entries] == [
        ("ours", 10, "Both\nours", "CLAUDE.md"),
        ("theirs", 14, "Both\ntheirs", "CLAUDE.md"),
    ]
    assert [problem.line for problem in backlog.problems] == [9, 19]


CLEAN = HEAD + entry("a", title="Café", problem="|\n      One\n        two") + entry("b")
AS_DATA = {
    "version": 1,
    "learnings": [
        {key: value for key, value in one.content.items() if key != "extra"} for one in read(CLEAN).entries
    ],
}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.rstrip().encode(),
        CLEAN.replace("  ", "\t").encode(),
        CLEAN.replace("\n    ", "\n\t").encode(),
        CLEAN.replace("\n    t", " # why\n# more\n    t").encode(),
        ("%YAML 1.1\n---\n" + CLEAN + "...\n").encode(),
        CLEAN.replace("  - id: b", "---\n" + HEAD + "  - id: b").encode(),
        CLEAN.removeprefix(HEAD).encode(),
        CLEAN.replace("- id", "-\n    id").encode(),
        json.dumps(AS_DATA).encode(),
        json.dumps(AS_DATA, indent="\t").encode(),
        json.dumps(AS_DATA, indent=2).replace("},\n", "}\n").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    backlog = read_backlog(data)
    assert [one.content for one in backlog.entries] == [one.content for one in read(CLEAN).entries]
    assert not any(problem.unread for problem in backlog.problems)


def test_one_broken_json_entry_costs_no_other():
    backlog = read(json.dumps(AS_DATA, indent=2).replace('"Caf', "'Caf"))
    assert (ids(backlog), len(backlog.fragments)) == (["b"], 1)


def test_keys_after_a_broken_json_list_are_read():
    backlog = read('{"learnings": [{"id": "a"} {"id": "b"}],\n"version": 1}')
    assert (ids(backlog), backlog.header, backlog.fragments) == (["a", "b"], {"version": "1"}, [])


def test_a_field_in_the_wrong_case_is_pointed_out():
    (problem,) = read(HEAD + entry("a", Confidence="high")).problems
    assert (problem.line, "`confidence`" in problem.message) == (8, True)


@pytest.mark.parametrize("damage", ["", entry("c", problem="a: b")], ids=["valid", "damaged"])
def test_anchors_and_merge_keys_are_followed(damage):
    text = "base: &base\n  target: api/CLAUDE.md\n  status: approved\n" + HEAD
    text += "  - <<: *base\n    title: &name Shared\n    status: rejected\n  - {title: *name}\n" + damage
    first, second = read(text).entries[:2]
    assert (first.target, first.status, first.extra, second.title) == (
        "api/CLAUDE.md",
        "rejected",
        {},
        "Shared",
    )


@pytest.mark.parametrize(
    "text", ["", "# Nothing yet\n", "learnings:\n", "learnings: []", "version: 1\n", "---\n"]
)
def test_an_empty_backlog_is_no_problem(text):
    backlog = read(text)
    assert (backlog.entries, backlog.problems, backlog.readable) == ([], [], True)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\0\0\0\0\0", "binary"),
        (b"version: 2\nlearnings: []\n", "version 2"),
        (b"name: app\njobs: {}\n", "not a backlog"),
        (b"Just some words.\n", "not a backlog"),
        (b"learnings: soon\n", "not an entry"),
        (b"learnings: " + b"[" * 200_000, "SIGNBOOK_MAX_NESTING"),
        (b"learnings:\n" + b"- " * 50_000, "SIGNBOOK_MAX_NESTING"),
        ((CHAIN + HEAD).encode(), "SIGNBOOK_MAX_NESTING"),
        ((BOMB + HEAD).encode(), "SIGNBOOK_MAX_YAML_NODES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    backlog = read_backlog(data)
    assert (backlog.readable, backlog.repairable, backlog.entries) == (False, False, [])
    assert [cause in problem.message for problem in backlog.problems if problem.unread] == [True]


def test_the_size_limit_is_named(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    assert "SIGNBOOK_MAX_FILE_MB" in read(CLEAN).problems[0].message


def test_the_node_limit_counts_only_aliases(monkeypatch):
    monkeypatch.setattr(limits, "MAX_YAML_NODES", 5)
    assert ids(read(CLEAN)) == ["a", "b"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Don't run `rm -rf` in CI!", "dont-run-rm-rf-in-ci"),
        ("Café ⚠️ über alles", "cafe-uber-alles"),
        ("Запускай тесты", "запускай-тесты"),
        ("テストを実行する", "テストを実行する"),
        ("word " * 20, "-".join(["word"] * 10)),
        ("Taken", "taken-3"),
    ],
)
def test_ids_are_made_from_titles(title, name):
    assert generate_id(title, {"taken", "taken-2"}) == name


def test_titles_without_letters_get_different_ids():
    assert generate_id("🔥", ()) != generate_id("???", ())


def test_a_generated_id_gives_way_to_a_written_one():
    backlog = read(HEAD + "  - title: Same\n  - title: Same\n" + entry("same"))
    assert [(one.id, one.id_generated) for one in backlog.entries] == [
        ("same-2", True),
        ("same-3", True),
        ("same", False),
    ]
