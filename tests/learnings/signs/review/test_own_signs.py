import pytest

from core.accounts.actors import Actor
from core.errors import Refused
from learnings.signs.review import adding, decisions
from tests.learnings.signs.backlogs import entry

WORDS = {"title": "Mine", "problem": "It broke.", "solution": "Mend it."}


@pytest.fixture
def team(team_with):
    return team_with(entry("one"), forbid_self_approval=True)


@pytest.fixture
def own(team, reviewer):
    return adding.add_sign(team["one"].repository, by=reviewer, **WORDS)


def test_an_author_needs_another_reviewer(own, reviewer, member):
    with pytest.raises(Refused, match="Ask another reviewer"):
        decisions.approve(own, by=reviewer)
    decisions.approve(own, by=Actor.of_user(member("admin")))
    assert own.decided_by == "admin-a"


def test_rewording_makes_an_author_but_choosing_a_target_does_not(team, reviewer):
    decisions.edit(team["one"], {"confidence": "low"}, by=reviewer)
    decisions.approve(team["one"], by=reviewer, target="AGENTS.md")
    decisions.edit(team["one"], {"solution": "My own words.", "confidence": "high"}, by=reviewer)
    with pytest.raises(Refused, match="nobody approves their own"):
        decisions.approve(team["one"], by=reviewer)


def test_an_edit_from_before_the_history_kept_changes_makes_an_author(team, reviewer):
    team["one"].decisions.create(actor=reviewer.name, action="edited", note="solution")
    with pytest.raises(Refused, match="nobody approves their own"):
        decisions.approve(team["one"], by=reviewer)


def test_the_rule_holds_on_the_page_in_bulk_in_the_api_and_for_commands(
    own, team, reviewer, client_as, api_as, cli
):
    page = client_as("reviewer").get(own.get_absolute_url()).text
    assert "another reviewer has to approve" in page
    assert 'id="approve"' not in page
    assert decisions.decide_all([(own, None), (team["one"], None)], "approve", by=reviewer).done == [
        team["one"]
    ]
    api = api_as("reviewer")
    by_token = api.post("/repos/app/signs", WORDS | {"title": "By token"}).json()["id"]
    assert api.post(f"/repos/app/signs/{by_token}/approve").status_code == 422
    by_command = cli(
        "signs", "add", "--repo", "app", *(f"--{k}={v}" for k, v in WORDS.items())
    ).stdout.strip()
    cli("signs", "approve", "--repo", "app", by_command, exits=1)
    cli("repo", "set", "app", "--allow-self-approval")
    cli("signs", "approve", "--repo", "app", by_command)


def test_the_rule_cannot_be_combined_with_trusting_the_backlog(team, cli):
    assert "approve there" in cli("repo", "set", "app", "--trust-file-approvals", exits=1).refusal
