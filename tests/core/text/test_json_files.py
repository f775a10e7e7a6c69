from decimal import Decimal

import pytest

from core.text.json_files import JsonFile, UnreadableJson

DOCUMENT = b"""{
  "note": "a [tricky], \\"string\\": {",
  "empty": {},
  "items": [
    {"cost": 0.1},
    [],
    {
      "cost": 0.2
    }
  ]
}"""


def test_fractions_are_exact():
    items = JsonFile(DOCUMENT).value["items"]
    assert items[0]["cost"] + items[2]["cost"] == Decimal("0.3")


@pytest.mark.parametrize(
    ("path", "line"), [((), 1), (("items", 0), 5), (("items", 2, "cost"), 8), (("items", 2, "absent"), 7)]
)
def test_a_value_is_found_by_line(path, line):
    assert JsonFile(DOCUMENT).line_of(path) == line


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b" \n", None, "empty"),
        (b'{\n"a": 1\n"b": 2}', 3, "not valid JSON"),
        (b'{\n<<<<<<< HEAD\n"a": 1}', 2, "merge-conflict"),
        (b'```json\n{"a": 1}\n```', 1, "Markdown code fence"),
        (b'{\n// Why\n"a": 1}', 2, "a comment"),
        (b'{"a": 1,\n}', 1, "comma after the last"),
        (b"[\n1,\n]", 2, "comma after the last"),
        (b"[" * 5000, 1, "SIGNBOOK_MAX_NESTING"),
        (b"9" * 5000, None, "too long"),
    ],
    ids=["empty", "comma", "conflict", "fence", "comment", "last member", "last item", "deep", "number"],
)
def test_a_refusal_names_line_and_cause(data, line, cause):
    with pytest.raises(UnreadableJson, match=cause) as refusal:
        JsonFile(data)
    assert refusal.value.problem.line == line


def test_a_repeated_key_is_reported_and_a_lost_list_counts_as_unread():
    file = JsonFile(b'{"list": [{"a": 1}],\n"list": [{"a": 1}, {"a": 2,\n"a": 3}]}')
    assert [(problem.line, problem.unread) for problem in file.problems] == [(2, True), (3, False)]
    assert JsonFile(DOCUMENT).problems == []
