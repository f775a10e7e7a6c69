import pytest

from core.repos.sources import Changes
from learnings.agents.drafts.manifests import is_manifest, scripts_in, store_manifests

MAKEFILE = """\
URL := http://localhost:8000
NOW ::= $(shell date)
HOST ?= a:b
.PHONY: lint
# note: a comment
lint format \\
  types: venv ## Checks
\techo a: b
test\\:unit docs/build db.reset::
%.o $(OUT): a.c
"""
JUSTFILE = """\
set shell := ["bash", "-c"]
url := "http://localhost:8000"
alias t := test
[group('a: b')]
test filter="" *flags: build
    echo a: b
@serve host='localhost:8000':
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "text", "scripts"),
    [
        ("GNUmakefile", MAKEFILE, ["lint", "format", "types", "test:unit", "docs/build", "db.reset"]),
        ("api/.justfile", JUSTFILE, ["t", "test", "serve"]),
        ("package.json", r'{"scripts": {"test:unit": "", "a\u0000": ""}}', ["test:unit", "a\ufffd"]),
    ],
    ids=["make", "just", "npm"],
)
def test_scripts_are_read_as_their_tools_read_them(path, text, scripts, newline):
    assert is_manifest(path)
    assert scripts_in(path, text.replace("\n", newline).encode()) == scripts


def test_a_damaged_file_is_reported_by_line_and_keeps_its_scripts(shop):
    for text in b'{"scripts": {"test": ""}}', b'{"scripts":\n{"test": "",}}':
        changed = {"package.json": scripts_in("package.json", text)}
        reports = store_manifests(Changes(shop, "main", changed, gone=[]))
    [problem] = reports["package.json"].problems
    assert problem.line == 2
    assert "comma after the last item" in problem.message
    assert shop.manifests.get().scripts == ["test"]
