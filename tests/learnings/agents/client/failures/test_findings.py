import pytest

from tests.learnings.agents.scripts import Script

OUTPUTS = {
    "errcheck": "[lint] cart.go:9:2: Error return value of `f.Close` is not checked (errcheck)\n\tf.Close()",
    "F401": "cart.py:1:8: F401 [*] `os` imported but unused",
    "B904": "B904 Within an `except` clause, raise exceptions with `raise ... from err`\n  --> cart.py:9:9",
    "no-untyped-def": "cart.py:3: error: Function is missing a type annotation  [no-untyped-def]",
    "@typescript-eslint/no-explicit-any": "  3:10  error  Unexpected any  @typescript-eslint/no-explicit-any",
    "lint/style/useConst": "cart.ts:1:1 lint/style/useConst  FIXABLE\n\n  \u00d7 Use const.",
    "Style/StringLiterals": "cart.rb:1:5: C: [Correctable] Style/StringLiterals: Prefer single quotes",
    "SC2086": "echo $a\n     ^-- SC2086 (info): Double quote to prevent globbing and word splitting.",
    "needless_return": (
        "error: unneeded `return` statement\n --> src/cart.rs:2:5\n  |\n2 |     return 1;\n  |\n"
        "  = help: for further information visit "
        "https://rust-lang.github.io/rust-clippy/master/index.html#needless_return"
    ),
    "formatting": "[warn] Code style issues found in 2 files. Run Prettier with --write to fix.",
}


def findings(output):
    [failure] = Script().bash("make lint", f"Exit code 1\n{output}").reduced().failures
    return failure.findings


@pytest.mark.parametrize("rule", OUTPUTS)
def test_a_red_check_names_its_rule(rule):
    assert [found.rule for found in findings(OUTPUTS[rule])] == [rule]


def test_a_red_test_and_code_that_does_not_compile_name_none():
    assert findings("FAILED tests/a.py::test_a\n1 failed") == ()
    assert findings("cart.go:3:1: undefined: total (typecheck)") == ()


def test_a_findings_message_keeps_nothing_of_the_code():
    [found] = findings("cart.go:3:1: string `walrus merger` has 3 occurrences, make it a constant (goconst)")
    assert found.message == "string `…` has 3 occurrences, make it a constant"
