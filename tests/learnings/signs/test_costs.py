import json
from datetime import timedelta
from decimal import Decimal

import pytest

from core.accounts.actors import COMMAND_LINE
from learnings.agents.drafts.services import draft_signs
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.signs.costs import with_carrying
from learnings.signs.models import InstructionFile, Sign
from tests.learnings.agents.scripts import START, Script

THOUSAND_TOKENS = "abc " * 1000
FILES = {
    "CLAUDE.md": THOUSAND_TOKENS,
    "AGENTS.md": THOUSAND_TOKENS,
    "api/CLAUDE.md": THOUSAND_TOKENS,
    ".claude/rules/db.md": "---\npaths: [db/**]\n---\nUse migrations.\n",
}


@pytest.fixture
def app(make_remote, connect):
    remote = make_remote("app")
    remote.push(FILES)
    return connect(remote)


def store(repository, *scripts):
    store_upload(repository, Upload([script.reduced() for script in scripts]), by=COMMAND_LINE)


def test_a_file_is_written_once_and_reread_by_each_call_of_the_latest_month(app, client_as):
    script = Script().reply(input=0, cache_creation_input_tokens=9000).reply(cache_read_input_tokens=9000)
    store(app, script, Script("old", start=START - timedelta(days=30)).reply())
    found = {file.path: file.carrying for file in with_carrying(InstructionFile.objects.all())}
    assert found["CLAUDE.md"].cost_usd == Decimal("0.00375") + Decimal("0.0003")
    assert found["AGENTS.md"].cost_usd == 0
    assert {path for path, carrying in found.items() if carrying.at_most} == {
        "api/CLAUDE.md",
        ".claude/rules/db.md",
    }
    page = client_as("viewer").get(InstructionFile.objects.get(path="CLAUDE.md").get_absolute_url()).text
    assert f"Estimated cost a month</span><strong>{found['CLAUDE.md'].amount}<" in page


def test_with_no_session_the_cost_is_unknown(app, cli):
    assert json.loads(cli("signs", "files", "--json").stdout)[0]["carrying"] is None


def test_a_reviewer_sees_both_sides_of_a_draft(app, client_as, cli):
    store(app, Script("a").mistype_option(), Script("old", start=START - timedelta(days=60)).mistype_option())
    draft_signs(app, "medium", by=COMMAND_LINE)
    # Its pattern has a failure more, on which the draft does not rest yet.
    store(app, Script("later").mistype_option())
    sign = Sign.objects.get()
    shown = json.loads(cli("signs", "show", "--repo", "app", sign.ref, "--json").stdout)
    assert shown["mistake"]["failures"] == 2
    assert shown["mistake_in_month"]["failures"] == 1
    assert shown["carrying"]["tokens"] == shown["tokens_added"]
    client = client_as("reviewer")
    page = client.get(sign.get_absolute_url()).text
    assert "$0.0045 and 10 s" in page
    assert "Carrying it costs" in page
    assert len(client.get(f"/failures/?repo=app&sign={sign.ref}").context["page"]) == 2
