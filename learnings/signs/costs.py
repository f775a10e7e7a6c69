"""Both sides of a sign: what its mistake costs, and what carrying it in every session's context costs.

Only sessions tell either. This app cannot import them, so the agents app registers its functions here.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

from core.batching import KEYS_PER_QUERY, batched
from core.money import PLACES
from core.text.wording import count, dollars, loss
from learnings.signs.instructions.read import estimate_tokens
from learnings.signs.instructions.targets import Layout
from learnings.signs.models import Backlog, InstructionFile, Sign, Status
from learnings.signs.publish.preview import DiffPreview

ONLY_FOR_SOME_PATHS = re.compile(r"---\n(?:(?!---).*\n)*?paths:")


@dataclass(frozen=True)
class Losses:
    """An estimate of the work from some failures to their fixes."""

    failures: int = 0
    cost_usd: Decimal | None = None
    seconds: int = 0

    def __str__(self) -> str:
        return loss(self.cost_usd, self.seconds)


@dataclass(frozen=True)
class Use:
    """One agent's sessions, and what one more token of instructions would have cost them."""

    sessions: int = 0
    token_usd: Decimal = Decimal(0)


@dataclass(frozen=True)
class Month:
    """The 30 days up to a repository's latest session."""

    since: date
    until: date
    claude: Use
    codex: Use


@dataclass(frozen=True)
class Carrying:
    """An estimate of what some tokens of an instruction file cost in a month. It is negative for fewer."""

    tokens: int
    cost_usd: Decimal
    at_most: bool
    """The file loads only for work on certain paths, and this is the cost if every session loaded it."""
    since: date
    until: date
    sessions: int
    """Of the agents that load the file."""

    @property
    def size(self) -> str:
        return count(abs(self.tokens), "token")

    def part(self, tokens: int) -> "Carrying":
        """What some of its tokens cost."""
        return replace(
            self, tokens=tokens, cost_usd=round(self.cost_usd * tokens / (self.tokens or 1), PLACES)
        )

    @property
    def amount(self) -> str:
        return ("up to " if self.at_most else "") + dollars(abs(self.cost_usd))


@dataclass(frozen=True)
class SignCost:
    mistake: Losses
    """In all sessions."""
    mistake_in_month: Losses
    carrying: Carrying | None
    month: Month

    def in_words(self) -> list[str]:
        days = f"the 30 days to {self.month.until}"
        lines = []
        if self.mistake.cost_usd is not None:
            failures, lately = (
                count(self.mistake.failures, "failure"),
                str(self.mistake_in_month) or "nothing",
            )
            lines.append(f"Its mistake has cost about {self.mistake} in {failures}; {lately} in {days}.")
        if self.carrying:
            verb = "saves" if self.carrying.tokens < 0 else "costs"
            lines.append(f"Carrying it {verb} an estimated {self.carrying.amount} a month, going by {days}.")
        return lines


class Sessions(NamedTuple):
    month: Callable[[Collection[int]], Mapping[int, Month]]
    """Of the repositories with these keys."""
    losses: Callable[[Collection[int], date | None], Mapping[int, Losses]]
    """Of the signs with these keys, since a day."""


REGISTERED: list[Sessions] = []


def months_of(repositories: Collection[int]) -> dict[int, Month]:
    """A repository with no priced session is left out."""
    return {pk: month for sessions in REGISTERED for pk, month in sessions.month(repositories).items()}


def losses_of(signs: Collection[int], since: date | None = None) -> dict[int, Losses]:
    """A sign with no failure in any session is left out."""
    found: dict[int, Losses] = {}
    for sessions, batch in product(REGISTERED, batched(signs, KEYS_PER_QUERY)):
        found |= sessions.losses(batch, since)
    return found


def tokens_by_block(file: InstructionFile) -> dict[int, int]:
    """Each sign's tokens, by the line at which it starts."""
    lines = file.text.split("\n")
    return {
        block["line"]: estimate_tokens("\n".join(lines[block["line"] - 1 : block["end_line"]]))
        for block in file.blocks
    }


def tokens_of_applied(sign: Sign, by_block: Mapping[int, int]) -> int:
    """What it adds to its file, whose `tokens_by_block` are given. A correction can take tokens away."""
    if not sign.found_in:
        return 0
    if sign.is_correction:
        return estimate_tokens(sign.new_text) - estimate_tokens(sign.old_text)
    return by_block.get(sign.found_at_line, 0)


def carrying(tokens: int, path: str, text: str, layout: Layout, month: Month) -> Carrying:
    """For tokens of the file with this path and text. Only the agents that load the file pay for them."""
    loading = [month.claude] * layout.is_loaded(path) + [month.codex] * layout.is_read_by_codex(path)
    rate = sum((use.token_usd for use in loading), Decimal(0))
    is_certain = layout.is_loaded_at_start(path) and not ONLY_FOR_SOME_PATHS.match(text)
    at_most = bool(rate) and not (is_certain or layout.is_read_by_codex_at_root(path))
    sessions = sum(use.sessions for use in loading)
    return Carrying(tokens, round(tokens * rate, PLACES), at_most, month.since, month.until, sessions)


def with_carrying(files: Iterable[InstructionFile]) -> list[Any]:
    """Gives each file its `carrying`: None if it is gone, or if its repository has no priced session."""
    found: list[Any] = list(files)
    months = months_of({file.repository_id for file in found})
    backlogs = Backlog.objects.only("layout_json").in_bulk(months)
    for file in found:
        month, backlog = months.get(file.repository_id), backlogs.get(file.repository_id)
        file.carrying = None
        if month and backlog and not file.gone_at:
            file.carrying = carrying(file.tokens, file.path, file.text, backlog.layout, month)
    return found


def cost_of(sign: Sign, preview: DiffPreview) -> SignCost | None:
    """`preview` is that of the sign's next decision. None if its repository has no priced session."""
    if (month := months_of([sign.repository_id]).get(sign.repository_id)) is None:
        return None
    path = sign.found_in or sign.path
    file = sign.repository.instruction_files.filter(path=path, gone_at=None).defer("rules").first()
    if sign.status != Status.APPLIED:
        tokens = preview.tokens_added if sign.is_editable else 0
    else:
        tokens = tokens_of_applied(sign, tokens_by_block(file)) if file else 0
    layout = Backlog.of(sign.repository).layout
    ever, lately = (losses_of([sign.pk], since).get(sign.pk, Losses()) for since in (None, month.since))
    carried = carrying(tokens, path, file.text if file else "", layout, month) if tokens else None
    return SignCost(ever, lately, carried, month)
