import pytest

from core.accounts.actors import COMMAND_LINE
from learnings.agents.drafts.services import draft_signs
from tests.learnings.agents.scripts import Script


@pytest.fixture
def drafted(shop, store):
    """drafted(play) runs `play` on three sessions, drafts signs, and returns the one draft."""

    def draft(play):
        store(*(play(Script(f"s{n}").bash("git status")) for n in range(3)))
        draft_signs(shop, "low", by=COMMAND_LINE)
        return shop.signs.get()

    return draft
