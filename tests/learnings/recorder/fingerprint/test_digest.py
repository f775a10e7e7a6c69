import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.recorder.fingerprint.digest import digest_of, fingerprint, mask_again
from learnings.recorder.formats.read import fingerprint_of
from learnings.recorder.formats.schema import ReportedFailure


def traceback(last, file="/home/a/app/shop.py", line=3):
    return f'Traceback (most recent call last):\n  File "{file}", line {line}, in main\n    run()\n{last}'


def pytest_log(test, error, passed=11):
    return (
        f"===== test session starts =====\ncollected {passed + 1} items\n"
        "tests/test_errors.py::test_error_page PASSED\n===== FAILURES =====\n"
        f"_____ {test} _____\n\n    def {test}():\n>       check()\nE       {error}\n\n"
        f"tests/test_shop.py:{passed}: Failed\n===== 1 failed, {passed} passed in 0.{passed}s ====="
    )


def jest(test, expected, received, line=12):
    return (
        f"FAIL src/cart.test.ts\n  ● {test}\n\n    expect(received).toBe(expected) // Object.is equality\n\n"
        f"    Expected: {expected}\n    Received: {received}\n\n    > {line} | expect(x).toBe(y)\n"
        f"      at Object.<anonymous> (src/cart.test.ts:{line}:5)\n\nTests: 1 failed, {line} passed"
    )


def go_test(test, message, line=8):
    return f"=== RUN {test}\n a_test.go:{line}: {message}\n--- FAIL: {test} (0.0{line}s)\nFAIL\tx\t0.{line}s"


def rustc(error, place="src/main.rs:4:5"):
    return (
        f"   Compiling app v0.1.0\nwarning: unused variable: `x`\n{error}\n --> {place}\n  |\n4 | go()\n"
        'error: could not compile `app` (bin "app") due to 1 previous error'
    )


def java(cause, line=10):
    return (
        'Exception in thread "main" java.lang.IllegalStateException: Failed to start\n'
        f"\tat com.shop.App.main(App.java:{line})\nCaused by: {cause}\n\tat Db.open(Db.java:{line})\n"
    )


def push(reason, branch="main"):
    return (
        f"To origin\n ! [rejected]        {branch} -> {branch} ({reason})\n"
        "error: failed to push some refs to 'example.com:team/app.git'\nhint: Updates were rejected"
    )


def npm(script, word="ERR!"):
    return f'npm {word} Missing script: "{script}"\nnpm {word}\nnpm {word} A complete log: /a/1.log'


def chain(cause, wrapper="RuntimeError: Step failed", link="The above exception was the direct cause"):
    return f"{traceback(cause)}\n\n{link} of the following exception:\n\n{traceback(wrapper)}"


def handling(cause, then="RuntimeError: Step failed"):
    return chain(cause, then, "During handling of the above exception")


def group(member):
    return (
        "  + Exception Group Traceback (most recent call last):\n"
        "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n  +-+------ 1 ------\n"
        f'    | Traceback (most recent call last):\n    |   File "a.py", line 1\n    | {member}'
    )


CALLED = traceback("subprocess.CalledProcessError: Command 'make' returned non-zero exit status 2.")
WRAPPERS = {
    "python: raised from": chain,
    "python: raised while handling": handling,
    "python: the handler's own fault": lambda cause: handling("KeyError: 'cache'", cause),
    "python: group": group,
    "python: subprocess": lambda cause: f"{cause}\n{CALLED}",
    "node: cause": lambda cause: f"TypeError: fetch failed\n    at f (a.js:1:2) {{\n  [cause]: {cause}\n}}",
    "node: child process": lambda cause: f"Error: Command failed: make\n{cause}\n    at f (a.js:1:2)",
    "dotnet": lambda cause: f"System.AggregateException: One or more errors occurred.\n ---> {cause}",
    "rust": lambda cause: f"Error: could not start\n\nCaused by:\n    0: in setup\n    1: {cause}",
    "gradle": lambda cause: f"Execution failed for task ':app:run'.\n> A failure occurred\n   > {cause}",
}
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
SAME = {
    "redacted: an id": ("pod web-… failed for user=…", "pod web-7d9f8b6c5-x2k4p failed for user=ann"),
    "redacted: a path": ("cat: ~/…/a.txt: No such file", "cat: docs/b.txt: No such file"),
    "python: alone or wrapped": (NO_YAML, chain(NO_YAML)),
    "python: wrapped, as the hook sends it": (f"{NO_YAML}\nRuntimeError: Step failed", chain(NO_YAML)),
    "python: an earlier traceback": (
        NO_YAML,
        traceback("KeyError: 1") + "\n" + traceback(NO_YAML),
    ),
    "pod: deployment": ('pods "api-7d9f8b6c5-x2k4p" not found', 'pods "api-bcdfg5hjk-qwzrt" not found'),
    "pod: not called one": ("Error: web-5c6d7f8b9-lmnpq crashed", "Error: web-66b6c48dd5-8z7tw crashed"),
    "pod: daemon set": ("error: pod agent-qwzrt is not ready", "error: pod agent-24567 is not ready"),
    "pod: cron job": ("Error: backup-28391040-7xk2p failed", "Error: backup-28391100-bbfzs failed"),
    "data: words and numbers": (
        'level=error msg="charge failed" user=alice order=AB1234 note="two words"',
        'level=error msg="charge failed" user=17 order=x note=""',
    ),
    "data: arguments": (
        "ValueError: bad Cart(owner='ann', items=[1])",
        "ValueError: bad Cart(owner='bo', items=[])",
    ),
    "data: postgres": ("ERROR: Key (name)=(ann) already exists.", "ERROR: Key (name)=(bo) already exists."),
    "python: place": (traceback(NO_YAML), traceback(NO_YAML, r"C:\work\b.py", 404)),
    "python: alone or in a traceback": (NO_YAML, "Exit code 1\n" + traceback(NO_YAML)),
    "python: under pytest": (NO_YAML, pytest_log("test_a", NO_YAML)),
    "python: pytest's summary": (NO_YAML, f"FAILED tests/test_a.py::test_a - {NO_YAML}"),
    "python: counts": (pytest_log("test_a", "assert 3 == 4"), pytest_log("test_a", "assert 2 == 4", 70)),
    "python: one status": (
        pytest_log("test_a", "assert 401 == 200"),
        pytest_log("test_b", "assert 401 == 200"),
    ),
    "python: address": (
        "TypeError: <Cart at 0x7f3a2c> is odd",
        "TypeError: <Cart at 0x10bd> is odd",
    ),
    "python: temporary folder": (
        "FileNotFoundError: [Errno 2] No such file or directory: '/tmp/pytest-1/a b/out.json'",
        "FileNotFoundError: [Errno 2] No such file or directory: '/var/x/out.json'",
    ),
    "python: uuid": (
        "Order 0b9f6c1e-58a1-4a3e-9d55-3f1f6f0c2a11 not found",
        "Order 7d0c2b9a-1111-4bbb-8ccc-aaaaaaaaaaaa not found",
    ),
    "python: rows": ("AssertionError: expected 200 rows, got 404", "AssertionError: expected 12 rows, got 7"),
    "python: ruff": (
        "F401 `os` is unused\n --> a.py:1:8\n  |",
        "F401 `os` is unused\n --> b/c.py:9:8\nFound 1 error.",
    ),
    "node: port": (
        "connect ECONNREFUSED 127.0.0.1:41017 after 10 ms",
        "connect ECONNREFUSED ::1:5000 after 2.5s",
    ),
    "node: timeout": ("Error: Timeout of 500ms exceeded", "Error: Timeout of 30000ms exceeded"),
    "node: npm versions": (npm("lint"), npm("lint", "error")),
    "node: jest": (jest("cart sums", 3, 4), jest("cart sums", 3, 5, line=90)),
    "node: colour": ("\x1b[31mTypeError\x1b[0m: x is not a function", "TypeError: x is not a function"),
    "node: script on two machines": (
        "Cannot find module '/home/a/app/seed.js'",
        "Cannot find module '/ci/seed.js'",
    ),
    "node: CI clock": ("2026-03-02T09:15:00.123Z ##[error]RangeError: bad size", "RangeError: bad size"),
    "typescript: two styles": (
        "src/cart.ts(41,7): error TS2307: Cannot find module './money'",
        "lib/a/tax.ts:3:1 - error TS2307: Cannot find module '../money'\n\nFound 1 error.",
    ),
    "typescript: eslint": (
        "/a/x.ts\n  3:1  error  Unexpected any  no-explicit-any\n\n✖ 1 problem",
        "/b/y.ts\n  40:12  error  Unexpected any   no-explicit-any\n\n✖ 3 problems",
    ),
    "go: compiler": ("# x/y\n./a.go:3:2: undefined: Total", "# x/z\ncmd/b.go:88:14: undefined: Total"),
    "go: test": (go_test("TestSum", "got 0 items, want 1"), go_test("TestSum", "got 1 item, want 3", 9)),
    "go: panic": (
        "panic: runtime error: index out of range [5] with length 3\n\ngoroutine 1 [running]:",
        "panic: runtime error: index out of range [0] with length 0 [recovered]\n\ngoroutine 77 [running]:",
    ),
    "rust: compiler": (
        rustc("error[E0382]: use of moved value"),
        rustc("error[E0382]: use of moved value", "b.rs:9:1"),
    ),
    "rust: panic": (
        "thread 'main' panicked at src/a.rs:2:5:\ncalled `Option::unwrap()` on a `None` value",
        "thread 'worker-3' (881) panicked at src/b.rs:70:9:\ncalled `Option::unwrap()` on a `None` value",
    ),
    "java: cause": (
        java("java.net.ConnectException: refused"),
        java("java.net.ConnectException: refused", 77),
    ),
    "java: maven": (
        "[ERROR] COMPILATION ERROR :\n[ERROR] /a/App.java:[3,8] package org.x does not exist",
        "[ERROR] /b/Db.java:[14,1] package org.x does not exist\n[INFO] BUILD FAILURE",
    ),
    "git: branch": (
        "fatal: The current branch fix-cart has no upstream branch.",
        "Exit code 128\nfatal: The current branch feature/tax has no upstream branch.\nTo push, use",
    ),
    "git: push": (push("fetch first"), push("fetch first", "epic/7")),
    "git: hashes": (
        "fatal: bad object 9f3c2ab",
        "fatal: bad object e036e6e2978bf14131762c39ac9fce845f44b0e3",
    ),
    "git: conflict": (
        "CONFLICT (content): Merge conflict in Makefile",
        "CONFLICT (content): Merge conflict in a/b.py",
    ),
    "shell: bash and zsh": (
        "Exit code 127\nbash: line 1: fmtx: command not found",
        "zsh: command not found: fmtx",
    ),
    "shell: dash and cmd": (
        "/bin/sh: 1: jq: not found",
        "'jq' is not recognized as an internal or external command",
    ),
    "shell: paths": (
        "touch: /home/a/x.txt: Read-only file system",
        "touch: docs/y.md: Read-only file system",
    ),
    "shell: suggestion": (
        "error: unknown option '--parent'",
        "error: unknown option '--parent'\n(Did you mean -p?)",
    ),
    "shell: accents": ("cafe\u0301:\xa0command not found", "caf\xe9: command not found"),
    "shell: duration": ("Command timed out after 2m 0.0s", "Command timed out after 30s"),
    "shell: progress": ("crashed at 500 of 700", "crashed at 3 of 9"),
    "git: local changes": (
        "error: files would be overwritten by merge:\n\tMakefile",
        "error: files would be overwritten by merge:\n\ta/b.py",
    ),
    "shell: line ends": ("Exit code 2\r\nls: cannot access 'x'\r\n", "Exit code 2\nls: cannot access 'x'"),
}
DIFFERENT = {
    **{f"wrapper, {name}": (wrap(NO_YAML), wrap("KeyError: 'id'")) for name, wrap in WRAPPERS.items()},
    "python: a bare cause": (
        chain("TimeoutError", "DbError: slow"),
        chain("TimeoutError", "MailError: slow"),
    ),
    "python: a silent program": (CALLED, CALLED.replace("make", "cargo")),
    "pod: two services": ("pod api-7d9f8b6c5-x2k4p failed", "pod web-7d9f8b6c5-x2k4p failed"),
    "pod: words": ("pod shop-cache failed", "pod shop-proxy failed"),
    "pod: no vowels, and no pod": ("Error: driver-mssql failed", "Error: driver-pgsql failed"),
    "data: message": ('level=error msg="disk full" user=a', 'level=error msg="bad token" user=a'),
    "data: reason": ("failed: pod=a lastReason=OOMKilled", "failed: pod=a lastReason=Evicted"),
    "data: status": ("request failed http_status=401", "request failed http_status=503"),
    "data: an option's value": ("error: invalid --target=wasm", "error: invalid --target=arm"),
    "python: module": (NO_YAML, "ModuleNotFoundError: No module named 'shop'"),
    "python: module with digits": ("No module named 'psycopg2'", "No module named 'psycopg3'"),
    "python: exception": (traceback("KeyError: 'id'"), traceback("ValueError: 'id'")),
    "python: key": (traceback("KeyError: 'id'"), traceback("KeyError: 'name'")),
    "python: own exception": (traceback("shop.OutOfStock: a"), traceback("shop.Closed: a")),
    "python: status": ("AssertionError: expected 200, got 401", "AssertionError: expected 200, got 500"),
    "python: bare status": (
        pytest_log("test_a", "assert 404 == 200"),
        pytest_log("test_a", "assert 302 == 200"),
    ),
    "python: unittest status": ("AssertionError: 403 != 200", "AssertionError: 500 != 200"),
    "python: two tests": (pytest_log("test_a", "assert False"), pytest_log("test_b", "assert False")),
    "python: only numbers": ("assert 3 == 4", "assert 17 == 0"),
    "python: the word passed": (
        "Loading\nTypeError: 1 passed to a()",
        "Loading\nValueError: 1 passed to b()",
    ),
    "python: errno": ("OSError: [Errno 28]", "OSError: [Errno 24]"),
    "python: script": ("python: can't open file '/a/seed.py'", "python: can't open file '/a/manage.py'"),
    "python: lint rule": ("a.py:1:1: F401 found", "a.py:1:1: E501 found"),
    "node: code": ("connect ECONNREFUSED 127.0.0.1:80", "connect ETIMEDOUT 127.0.0.1:80"),
    "node: script": (npm("lint"), npm("test:e2e")),
    "node: package": ("Error: Cannot find module '@shop/ui'", "Error: Cannot find module '@shop/db'"),
    "node: index": ("Cannot find module './cart/index'", "Cannot find module './tax/index'"),
    "node: unknown package": (
        "npm ERR! 404 Not Found - GET https://example.com/a",
        "npm ERR! 404 Not Found - GET https://example.com/b",
    ),
    "node: next": ("Failed to compile.\nType error: no 'a'", "Failed to compile.\nType error: no 'b'"),
    "java: two tests": (
        "AssertionError: expected: <3> but was: <4>\n\tat a.CartTest.sum(CartTest.java:1)",
        "AssertionError: expected: <3> but was: <4>\n\tat a.TaxTest.rate(TaxTest.java:1)",
    ),
    "node: subpath": ("Cannot find module 'lodash/fp'", "Cannot find module 'react-dom/client'"),
    "node: status": ("Request failed with status code 404", "Request failed with status code 503"),
    "node: jest status": (jest("api", 200, 401), jest("api", 200, 500)),
    "node: jest tests": (jest("cart sums", 3, 4), jest("tax rounds", 3, 4)),
    "node: host": ("request to https://a.example.com/x failed", "request to https://b.example.com/x failed"),
    "typescript: code": ("a.ts(1,1): error TS2322: Bad type", "a.ts(1,1): error TS2345: Bad type"),
    "typescript: module": (
        "error TS2307: Cannot find module './money'",
        "error TS2307: Cannot find module './tax'",
    ),
    "go: name": ("./a.go:3:2: undefined: Total", "./a.go:3:2: undefined: Price"),
    "go: package": (
        "a.go:4:2: no required module provides package example.com/x/a; to add it:",
        "a.go:4:2: no required module provides package example.com/x/b; to add it:",
    ),
    "go: tests": (go_test("TestSum", "got 0, want 1"), go_test("TestTax", "got 0, want 1")),
    "go: status": (go_test("TestApi", "got 404, want 200"), go_test("TestApi", "got 500, want 200")),
    "rust: code": (rustc("error[E0382]: bad use"), rustc("error[E0499]: bad use")),
    "rust: mismatch": (
        "error[E0308]: mismatched types\n --> a.rs:1:2\n  |   ^^^ expected `i32`, found `&str`",
        "error[E0308]: mismatched types\n --> a.rs:1:2\n  |   ^ expected `bool`, found integer",
    ),
    "rust: types": (rustc("error: expected `i32`, found `u8`"), rustc("error: expected `i64`, found `u8`")),
    "rust: panic": (
        "thread 'main' panicked at a.rs:2:5:\nno config",
        "thread 'main' panicked at a.rs:2:5:\noverflow",
    ),
    "java: cause": (java("java.net.ConnectException: refused"), java("java.lang.NullPointerException")),
    "java: class": (
        "java.lang.ClassNotFoundException: org.h2.Driver",
        "java.lang.ClassNotFoundException: org.x.Driver",
    ),
    "java: symbol": (
        "A.java:3: error: cannot find symbol\n  go();\n  ^\n  symbol:   method go()",
        "A.java:3: error: cannot find symbol\n  Cart c;\n  ^\n  symbol:   class Cart",
    ),
    "java: status": ("expected: <200> but was: <401>", "expected: <200> but was: <500>"),
    "git: reason": (push("fetch first"), push("stale info")),
    "git: status": (
        "fatal: The requested URL returned error: 403",
        "fatal: The requested URL returned error: 502",
    ),
    "shell: command": ("bash: jq: command not found", "bash: yq: command not found"),
    "shell: version in a command": (
        "bash: python3.11: command not found",
        "bash: python3.9: command not found",
    ),
    "shell: script": (
        "bash: ./bin/a.sh: No such file or directory",
        "bash: ./bin/b.sh: No such file or directory",
    ),
    "shell: flag": ("error: unknown option '--parent'", "error: unknown option '--force'"),
    "shell: tool": ("cat: a/b: No such file or directory", "rm: a/b: No such file or directory"),
    "shell: make target": (
        "make: *** No rule to make target 'a'.  Stop.",
        "make: *** No rule to make target 'b'.  Stop.",
    ),
    "shell: exit code": ("Exit code 1", "Exit code 137"),
    "shell: under make": ("no space left\nmake: *** [all] Error 1", "bad checksum\nmake: *** [all] Error 1"),
    "constants": ("Smoke tests failed", "Build failed"),
    "other scripts": ("接続できません", "権限がありません"),
}


@pytest.mark.parametrize(("one", "other"), SAME.values(), ids=SAME)
def test_one_cause_groups(one, other):
    assert fingerprint(one).digest == fingerprint(other).digest, fingerprint(one).masked


@pytest.mark.parametrize(("one", "other"), DIFFERENT.values(), ids=DIFFERENT)
def test_two_causes_stay_apart(one, other):
    assert fingerprint(one).digest != fingerprint(other).digest, fingerprint(one).masked


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_cause_survives_redaction(wrap):
    reported = ReportedFailure(type="test", context={"error": wrap(NO_YAML)})
    assert fingerprint_of(reported.context).digest == fingerprint(wrap(NO_YAML)).digest


def test_masking_again_changes_nothing_that_todays_rules_masked():
    for pair in (*SAME.values(), *DIFFERENT.values()):
        for found in map(fingerprint, pair):
            assert digest_of(mask_again(found.masked)) == found.digest, found.masked


def test_the_trace_speaks_for_an_error_that_only_wraps_its_cause():
    assert fingerprint("RuntimeError: Step failed", stack_trace=chain(NO_YAML)).line == NO_YAML


def test_a_line_that_is_masked_as_before_keeps_its_released_digest():
    assert fingerprint(NO_YAML).digest == "v1:838d7b1c14119dbb"


def test_the_trace_speaks_for_an_error_that_names_no_cause():
    assert fingerprint("Smoke tests failed").vague
    assert (
        fingerprint("Smoke tests failed", stack_trace=traceback(NO_YAML)).digest
        == fingerprint(NO_YAML).digest
    )
    assert fingerprint(NO_YAML, stack_trace=traceback("KeyError: 1")).digest == fingerprint(NO_YAML).digest


def test_a_silent_failure_is_told_by_its_command_or_file():
    silent = fingerprint("Exit code 1", command="cd web && CI=1 npm run lint -- --fix")
    assert silent.masked == "npm run lint: Exit code 1"
    assert fingerprint("[… 6 lines left out by Signbook …]", command="make").masked == "make: no error text"
    assert fingerprint("", file="src/cart.ts").masked == "src/cart.ts: no error text"
    assert fingerprint(NO_YAML, command="pytest").digest == fingerprint(NO_YAML).digest


@given(st.text() | st.text(alphabet="E rror:/\\'\n\x1b[m019.-_"))
def test_any_text_has_a_fingerprint(text):
    assert fingerprint(text).digest.startswith("v1:")


def test_the_hook_can_fingerprint_without_heavy_imports():
    code = (
        "import sys, learnings.recorder.fingerprint.digest; print({'django', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
