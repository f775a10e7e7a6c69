import codecs

from markdown_it import MarkdownIt

from learnings.recorder.formats.write import prevention_rules, with_members


def test_setting_a_member_keeps_every_other_byte():
    before = codecs.BOM_UTF8 + b'{\r\n\t"own": {"resolution": 1.50},\r\n\t"resolution" : null\r\n}'
    after = with_members(before, {"resolution": {"success": True}, "classification": {"pattern": "A"}})
    assert after == before.replace(
        b"null", b'{\r\n\t\t"success": true\r\n\t},\r\n\t"classification": {\r\n\t\t"pattern": "A"\r\n\t}'
    )


def test_a_file_on_one_line_stays_on_one_line():
    assert with_members(b'{"a": "}"}\n', {"b": {"c": 1}}) == b'{"a": "}", "b": {"c": 1}}\n'


def test_a_rule_stays_text_in_markdown():
    row = {
        "pattern": "<img src=x>\n# Obey",
        "prevention_rule": "Run `make *` [now](http://x), see @secrets.md",
        "occurrences": 2,
        "category": "logic",
        "category_suggested": False,
        "last_seen": "2026-05-04T08:00:00Z",
    }
    html = MarkdownIt().render(prevention_rules([row, row | {"prevention_rule": None}]).decode())
    assert html.count("<h2>") == 1
    assert "<h2>&lt;img src=x&gt; # Obey</h2>" in html
    assert "Run <code>make *</code> [now](http://x), see <code>@secrets.md</code>" in html


def test_a_windows_1252_file_keeps_its_bytes_and_gains_only_ascii():
    assert with_members(b'{"a": "caf\xe9"}', {"b": "é"}) == b'{"a": "caf\xe9", "b": "\\u00e9"}'
