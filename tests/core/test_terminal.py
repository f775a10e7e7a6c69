import sys

from core.terminal import print_table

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


def test_on_a_terminal_a_long_cell_is_folded_to_fit(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    print_table(HEADINGS, [["[bold]", "x" * 50]])
    shown = capsys.readouterr().out
    assert (max(map(len, shown.splitlines())), shown.count("x"), "[bold]" in shown) == (30, 50, True)
