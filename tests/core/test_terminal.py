import sys

import pytest
from click.testing import CliRunner

from config.cli.maintenance import backup, restore
from core.terminal import print_table
from dashboard.check import check
from learnings.agents.client.hook.commands import hook
from learnings.agents.client.importer.command import import_transcripts

HEADINGS = ["Name", "Note"]


def test_in_a_pipe_each_row_is_one_line_with_nothing_around_it(capsys):
    long = "x" * 2000
    print_table(HEADINGS, [["日本語", "two\nlines"], ["a", ""], ["\x1b[31m", long]])
    assert capsys.readouterr().out.split("\n") == [
        "Name          Note",
        "日本語        two lines",
        "a",
        f"⟦U+001B⟧[31m  {long}",
        "",
    ]


@pytest.fixture
def on_a_terminal(capsys, monkeypatch):
    def show(width, headings, rows):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setenv("TTY_COMPATIBLE", "0")
        print_table(headings, rows)
        return capsys.readouterr().out

    return show


def test_a_terminal_folds_cells_between_words(on_a_terminal):
    row = ["x" * 43, "pending", "[bold] Run the formatter before the linter"]
    shown = on_a_terminal(70, ["Id", "Status", "Title"], [row])
    assert max(map(len, shown.splitlines())) == 70
    assert set(" ".join(row).split()) <= set(shown.split())


def test_a_terminal_too_narrow_for_the_words_gets_a_block_for_each_row(on_a_terminal):
    shown = on_a_terminal(30, HEADINGS, [["x" * 28, "one"], ["y", "two"]])
    assert shown == f"Name: {'x' * 28}\nNote: one\n\nName: y\nNote: two\n"


@pytest.mark.parametrize(
    ("command", "arguments"),
    [(import_transcripts, []), (check, []), (backup, []), (restore, []), (hook, ["install", "--project"])],
)
def test_an_empty_path_is_refused_and_never_means_the_current_folder(command, arguments):
    result = CliRunner().invoke(command, [*arguments, ""])
    assert result.exit_code == 2
    assert "The path is empty" in result.output
