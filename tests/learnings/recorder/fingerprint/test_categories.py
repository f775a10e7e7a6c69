import pytest

from learnings.recorder.fingerprint.categories import suggest_category


@pytest.mark.parametrize(
    ("line", "category"),
    [
        ("SyntaxError: invalid syntax", "syntax"),
        ("a.ts(1,2): error TS1005: ';' expected.", "syntax"),
        ("ImportError: cannot import name 'a' from partially initialized module 'b'", "architecture"),
        ("ModuleNotFoundError: No module named 'shop'", "environment"),
        ("bash: jq: command not found", "environment"),
        ("error TS2307: Cannot find module './money'", "integration"),
        ("connect ECONNREFUSED 127.0.0.1:5432", "integration"),
        ("AssertionError: expected 200, got 401", "integration"),
        ("cart_test.go:404: got 1, want 2", "logic"),
        ("TypeError: Cannot read properties of undefined", "logic"),
        ("Smoke tests failed", ""),
    ],
)
def test_a_category_is_suggested_where_a_rule_applies(line, category):
    assert suggest_category(line) == category
