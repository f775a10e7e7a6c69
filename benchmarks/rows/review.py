"""Approving a sign and showing the next, with its duplicates and its diff, in a very long queue."""

import random
import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.measuring import Measurement, medians, own_megabytes
from benchmarks.site import EMPTY_PAGE, connect, empty_page, settle, signed_in_client
from core.repos.sync.services import sync_now
from dashboard.demo.build import create_remote
from learnings.signs.backlog.entries import BACKLOG_PATH

ROUNDS = 40
VOCABULARY = [f"word{n}" for n in range(8000)]
# Words are as unevenly common as in real text, which is what makes the search for duplicates costly.
FREQUENCIES = list(accumulate(1 / rank for rank in range(10, len(VOCABULARY) + 10)))
APPROVE_FORM = re.compile(
    r'id="approve" hx-post="([^"]+)".*?"revision" value="(\d+)".*?"following" value="(\d*)"', re.S
)


def _words(dice: random.Random, count: int) -> str:
    return " ".join(dice.choices(VOCABULARY, cum_weights=FREQUENCIES, k=count))


def backlog_of(signs: int, dice: random.Random) -> str:
    words = partial(_words, dice)
    return "version: 1\nlearnings:\n" + "".join(
        f"  - id: sign-{n}\n    status: pending\n    title: {words(7)}\n    problem: |\n      {words(30)}\n"
        f"    solution: |\n      {words(50)}\n    target: CLAUDE.md\n"
        f"    confidence: {dice.choice(['low', 'medium', 'high'])}\n"
        f"    source:\n      tool: Bash\n      error: {words(8)}\n      instances: {dice.randrange(1, 9)}\n"
        for n in range(signs)
    )


def instruction_file(dice: random.Random) -> str:
    words = partial(_words, dice)
    rules = "".join(f"- {words(12)}\n" for _ in range(90))
    signs = "".join(
        f"\n### {words(6)}\n**Problem**: {words(20)}\n**Solution**: {words(25)}\n" for _ in range(15)
    )
    return f"# App\n\n{rules}\n## Signs\n{signs}"


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    total, dice = round(10_000 * size), random.Random(1)
    files = {BACKLOG_PATH: backlog_of(total, dice), "CLAUDE.md": instruction_file(dice)}
    create_remote(folder / "app.git", {"main": files})
    repository, client = connect(folder / "app.git"), signed_in_client()
    sync_now(repository)
    settle()
    page = client.get("/review/").text

    def approve() -> None:
        nonlocal page
        form = APPROVE_FORM.search(page)
        assert form
        values = {"revision": form[2], "following": form[3]}
        page = client.post(form[1], values, headers={"HX-Request": "true"}).text

    ours, theirs = medians(approve, empty_page(client), rounds=ROUNDS)
    assert repository.signs.filter(status="approved").count() == ROUNDS
    assert "What approving changes" in page
    assert "Nearest signs" in page
    yield Measurement(
        f"Approve, and show the next of {total:,} signs", ours, EMPTY_PAGE, theirs, 4, own_megabytes()
    )
