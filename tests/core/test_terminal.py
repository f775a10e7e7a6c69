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


@pytest.mark.parametrize(("width", "is_whole"), [(60, True), (30, False)])
def test_a_terminal_folds_long_cells_and_ids_last(capsys, monkeypatch, width, is_whole):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    print_table(["Id", "Note"], [["x" * 45, "[bold] " + "y" * 50]])
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) == width
    assert (shown.count("x"), shown.count("y"), "[bold]" in shown) == (45, 50, True)
    assert ("x" * 45 in shown) == is_whole


@pytest.mark.parametrize(
    ("command", "arguments"),
    [(import_transcripts, []), (check, []), (backup, []), (restore, []), (hook, ["install", "--project"])],
)
def test_an_empty_path_is_refused_and_never_means_the_current_folder(command, arguments):
    result = CliRunner().invoke(command, [*arguments, ""])
    assert result.exit_code == 2
    assert "The path is empty" in result.output
