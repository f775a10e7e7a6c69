"""Shows lessons in the terminal, and asks whether to send, edit or skip each."""

import readline
from collections.abc import Sequence

import click
from rich.console import Console
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from core.errors import Refused
from core.terminal import say, warn
from core.text.hidden import reveal
from core.text.wording import count
from learnings.agents.client.reflect.lessons import TypedLesson
from learnings.agents.client.reflect.reflection import Reflection
from learnings.agents.protocol import Proposed

CHOICES = {"s": "send", "e": "edit", "k": "skip for good", "l": "later", "q": "quit"}


def decide(reflection: Reflection, lessons: Sequence[TypedLesson]) -> None:
    """Raises click.Abort when the person quits."""
    menu = ", ".join(f"[{key}] {meaning}" for key, meaning in CHOICES.items())
    for number, lesson in enumerate(lessons, 1):
        while True:
            show(lesson, f"{reflection.repository}: {number} of {len(lessons)}")
            match click.prompt(menu, type=click.Choice(CHOICES, case_sensitive=False), show_choices=False):
                case "e":
                    _edit(lesson)
                    reflection.memory.save()
                    continue
                case "s":
                    try:
                        tell(reflection.send(lesson))
                    except Refused as refusal:
                        warn(f"It was not sent. {refusal}")
                        continue
                case "k":
                    reflection.memory.settle(lesson, is_sent=False)
                case "q":
                    raise click.Abort
            break


def show(lesson: TypedLesson, heading: str) -> None:
    rows = {
        "Title": lesson.title,
        "Problem": lesson.problem,
        "Solution": lesson.solution,
        "Ignored rule": lesson.ignored_rule,
        "Seen in": count(len(lesson.sessions), "session"),
        "Quote (sent)" if lesson.shares_quote else "Quote (not sent)": f"“{lesson.quote}”",
    }
    table = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, text in rows.items():
        if text:
            table.add_row(label, Text(reveal(text), style="bold" if label == "Title" else ""))
    Console().print("", Panel(table, title=Text(reveal(heading)), title_align="left", border_style="dim"))


def tell(proposed: Proposed) -> None:
    evidence = f"{count(proposed.people, 'person', 'people')} in {count(proposed.sessions, 'session')}"
    if proposed.outcome == "created":
        say(f"Sent for review: {proposed.title}")
    elif proposed.outcome == "joined":
        say(f"Added to a pending sign, now said by {evidence}: {proposed.title}")
    else:
        say(f"Already {proposed.status}: {proposed.title}" + (proposed.reason and f" ({proposed.reason})"))


def _edit(lesson: TypedLesson) -> None:
    say("Change each line, or press Enter to keep it.")
    lesson.first_title = lesson.first_title or lesson.title
    lesson.title = _edited("Title", lesson.title)
    lesson.problem = _edited("Problem", lesson.problem)
    lesson.solution = _edited("Solution", lesson.solution)
    lesson.shares_quote = click.confirm("Show reviewers the quote?", default=lesson.shares_quote)


def _edited(label: str, text: str) -> str:
    readline.set_startup_hook(lambda: readline.insert_text(reveal(text)))
    try:
        return str(click.prompt(label, default=text, show_default=False)).strip() or text
    finally:
        readline.set_startup_hook()
