"""What can be shown of Windows on any system: its paths, program names and text encoding."""

import os
from types import SimpleNamespace

import pytest

from config.cli import main
from core.errors import Refused
from learnings.agents.client.failures.classes import describe
from learnings.agents.client.readers.codex.tools import in_folder
from learnings.agents.client.reflect.models import Claude, choose_model
from tests.learnings.agents.scripts import Script

ROOT = r"C:\Users\Dana Quillfeather\code\shop"


@pytest.mark.parametrize(
    "path",
    [
        rf"{ROOT}\tools\lint.py",
        r"c:\users\dana quillfeather\code\shop\tools\lint.py",
        "C:/Users/Dana Quillfeather/code/shop/tools/lint.py",
        "/c/Users/Dana Quillfeather/code/shop/tools/lint.py",
        rf"{ROOT}\tools\lint.py".replace("\\", "\\\\"),
    ],
)
def test_a_projects_path_reads_as_on_any_other_system(path):
    assert (
        describe("call", "Read", {"file_path": path}, "File does not exist.", ROOT).command == "tools/lint.py"
    )
    error = f"Exit code 2\r\npython: can't open file '{path}': No such file or directory\r\n"
    assert "'tools/lint.py'" in describe("call", "Bash", {"command": "python lint.py"}, error, ROOT).error


@pytest.mark.parametrize(
    "path",
    [r"C:\Users\Dana Quillfeather\bin\a.py", r"/c/Users/Dana\ Quillfeather/bin/a.py", rf"{ROOT}2\a.py"],
)
def test_a_full_name_in_a_home_folder_stays_on_the_machine(path):
    failure = describe(
        "call", "Bash", {"command": f"python {path}"}, f"Exit code 2\nerror: no file {path}", ROOT
    )
    assert "Quillfeather" not in failure.command + failure.error
    assert "~" in failure.error


@pytest.mark.parametrize(
    "root",
    [
        ROOT,
        r"c:\users\dana quillfeather\code\shop",
        "C:/Users/Dana Quillfeather/code/shop",
        "/C:/Users/Dana Quillfeather/code/shop",
        ".",
    ],
)
def test_codexs_working_folder_reads_as_on_any_other_system(root):
    assert in_folder("npm test", root, ROOT) == "npm test"
    assert in_folder("npm test", rf"{root}\apps\web", ROOT) == "cd apps/web && npm test"


def test_the_server_says_where_it_can_run(monkeypatch):
    monkeypatch.setattr(main, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(Refused, match="Run the server in WSL"):
        main.signbook.get_command(None, "serve")


def test_claude_is_known_by_its_name_on_windows(tmp_path):
    (tmp_path / "claude.EXE").touch(mode=0o755)
    assert isinstance(choose_model("claude.EXE", {"PATH": os.fspath(tmp_path)}, 1), Claude)


def test_output_that_a_pipes_code_page_lacks_is_escaped(installation, tmp_path):
    Script(branch="修正").bash("ls").save(tmp_path)
    preview = "import", tmp_path / "s1.jsonl", "--repo", "shop", "--preview"
    assert r"\u4fee\u6b63" in installation.run(*preview, PYTHONIOENCODING="cp1252").stdout
