"""Offers to connect the checkouts in which left-over sessions ran, to this machine's database."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping

import click

from core.errors import Refused
from core.terminal import note, spinner, warn
from core.text.wording import count
from learnings.agents.client.repositories import checkout_of, remotes_of


def checkouts_of(left_over: Mapping[str, Collection[str]]) -> Counter[str]:
    """Sessions by checkout. Of several clones of one repository, the busiest stands for all."""
    clones: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for folder, sessions in left_over.items():
        if checkout := checkout_of(folder):
            clones[remotes_of(folder)[0]][checkout] += len(sessions)
    return Counter({same.most_common(1)[0][0]: same.total() for same in clones.values()})


def folders_of(checkouts: Collection[str], folders: Collection[str]) -> list[str]:
    """Returns the folders that lie in one of these checkouts, or in another clone of its repository."""
    remotes = {remotes_of(checkout)[0] for checkout in checkouts}
    return [folder for folder in folders if checkout_of(folder) and remotes_of(folder)[0] in remotes]


def choose(checkouts: Counter[str], *, default: str) -> list[str]:
    numbered = {str(number): checkout for number, (checkout, _) in enumerate(checkouts.most_common(), 1)}
    note("Your sessions ran in these repositories, which are not connected:")
    for number, checkout in numbered.items():
        note(f"  {number:>2}  {checkout}  ({count(checkouts[checkout], 'session')})")
    note("Connecting one only reads it. Nothing is written to it until you choose so in its settings.")

    def chosen(answer: str) -> list[str]:
        words = answer.lower().replace(",", " ").split()
        if words in (["all"], ["a"], ["yes"], ["y"]):
            return list(numbered.values())
        if words in (["none"], ["no"], ["n"]):
            return []
        if not set(words) <= numbered.keys():
            raise click.UsageError(f"Answer all, none, or numbers from 1 to {len(numbered)}.")
        return [numbered[word] for word in dict.fromkeys(words)]

    return list(click.prompt("Connect which? (all, none, or numbers)", default, value_proc=chosen, err=True))


def connect_each(checkouts: Collection[str], connect: Callable[[str], str]) -> None:
    for checkout in checkouts:
        try:
            with spinner(f"Connecting {checkout}"):
                name = connect(checkout)
        except Refused as refusal:
            warn(f"{checkout}: {refusal}")
        else:
            note(f"Connected {checkout} as {name}, with writing off.")
