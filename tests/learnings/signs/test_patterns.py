import pytest
from playwright.sync_api import expect

from core.errors import NotFound, Refused
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from learnings.recorder.epics.aggregate import aggregate
from learnings.recorder.patterns import curation
from learnings.signs.patterns import adopt, link, offers_for, sign_from_pattern, signs_with_same_error
from learnings.signs.review import adding, decisions
from tests.support.agents import REFUSED, Agent
from tests.support.repeating import built_once

RULE = "Start the database first."


@pytest.fixture
@built_once
def agent(remote, connect):
    return Agent(connect(remote))


def classified(agent):
    record = agent.fail(story_id="7-1")
    return agent.classify(record, pattern="No database", preventable=True, prevention_rule=RULE).pattern


def test_three_failures_lead_to_a_pending_sign(agent, api_as, visit):
    api = api_as("agent")
    for port in (5432, 5433, 5434):
        context = {"error": f"connect ECONNREFUSED 127.0.0.1:{port}", "story_id": "7-1"}
        api.post("/repos/app/records", {"failure": {"type": "test", "context": context}})

    page = visit("/cascades/")
    page.get_by_role("link", name="connect ECONNREFUSED").click()
    expect(page.get_by_role("heading", name="3 similar failures in epic 7")).to_be_visible()
    page.get_by_label("What was done").fill(RULE)
    page.get_by_role("button", name="Save the resolution").click()
    page.get_by_role("link", name="Open the pattern").click()
    page.get_by_role("button", name="Write a sign").click()
    expect(page.get_by_role("heading", name="Failures that it addresses")).to_be_visible()

    sign = agent.repository.signs.get()
    assert (sign.status, sign.solution, sign.evidence) == ("pending", RULE, 3)
    assert sign.patterns.get().occurrences == 3


def test_a_sign_carries_rule_and_evidence_into_the_repository(agent, remote, reviewer):
    pattern = classified(agent)
    sign = sign_from_pattern(pattern, by=reviewer)
    assert sign_from_pattern(pattern, by=reviewer) == sign
    decisions.approve(sign, by=reviewer)
    publish_now(agent.repository, by=reviewer)
    sign.refresh_from_db()
    assert f"### No database\n**Problem**: The test step fails with `{REFUSED}`" in remote.read("CLAUDE.md")
    assert (sign.status, sign.source["error"], sign.patterns.get()) == ("applied", REFUSED, pattern)
    assert sign.source["records"] == pattern.records.get().record_id


def test_a_pattern_without_rule_or_fix_needs_a_solution(agent, api_as):
    api, url = api_as("agent"), f"/patterns/{agent.fail().pattern_id}"
    assert "Give a solution" in api.post(f"{url}/signs").json()["detail"]
    created = api.post(f"{url}/signs", {"solution": RULE}).json()
    assert api.get(url).json()["signs"] == [{key: created[key] for key in ("id", "title", "status")}]
    assert api.delete(f"{url}/signs/{created['id']}").status_code == 403
    api_as("reviewer").delete(f"{url}/signs/{created['id']}")
    assert api.get(url).json()["signs"] == []


def test_a_sign_is_recommended_only_while_the_pattern_has_none(agent, reviewer):
    def kinds():
        return [one.kind for one in aggregate(agent.repository, "7").recommendations]

    pattern = classified(agent)
    assert kinds() == ["No sign"]
    sign = sign_from_pattern(pattern, by=reviewer)
    assert kinds() == []
    decisions.reject(sign, by=reviewer)
    assert kinds() == ["No sign"]


def test_links_follow_merged_patterns_and_merged_signs(agent, reviewer):
    sign, other = sign_from_pattern(classified(agent), by=reviewer), agent.fail("KeyError: 'db'").pattern
    curation.merge(other, [sign.patterns.get()], by=reviewer)
    assert sign.patterns.get() == other
    kept = adding.add_sign(agent.repository, by=reviewer, title="Kept", problem="P", solution="S")
    decisions.merge(sign, kept, by=reviewer)
    assert kept.patterns.get() == other


def test_only_a_reviewed_sign_of_a_visible_repository_is_offered(
    agent, make_remote, connect, reviewer, api_as
):
    other = Agent(connect(make_remote("other")))
    theirs, pattern = sign_from_pattern(classified(other), by=reviewer), agent.fail().pattern
    assert not offers_for(pattern, Repository.objects.all())
    decisions.approve(theirs, by=reviewer)
    [offer] = api_as("viewer").get(f"/patterns/{pattern.pk}/offers").json()["items"]
    assert (offer["repository"], offer["offer"]) == ("other", theirs.pk)

    ours = adopt(pattern, theirs.pk, by=reviewer)
    assert (ours.repository, ours.status, ours.patterns.get()) == (agent.repository, "pending", pattern)
    assert adopt(pattern, theirs.pk, by=reviewer) == ours
    with pytest.raises(Refused, match="another repository"):
        link(theirs, pattern, by=reviewer)
    Repository.objects.filter(name="other").update(restricted=True)
    with pytest.raises(NotFound):
        adopt(pattern, theirs.pk, by=reviewer)


def test_a_sign_in_conflict_is_neither_offered_nor_served(agent, make_remote, connect, reviewer):
    other = Agent(connect(make_remote("other")))
    theirs, pattern = sign_from_pattern(classified(other), by=reviewer), agent.fail().pattern
    decisions.approve(theirs, by=reviewer)
    assert list(other.repository.signs.reviewed()) == [theirs]

    other.repository.signs.update(conflicts={"solution": "Something else."})
    assert not other.repository.signs.reviewed()
    assert not offers_for(pattern, Repository.objects.all())


def test_a_sign_for_the_same_error_is_pointed_out_until_it_is_linked(agent, reviewer, client_as):
    source = {"error": "Error: connect ECONNREFUSED ::1:6000"}
    sign = adding.add_sign(agent.repository, by=reviewer, title="T", problem="P", solution="S", source=source)
    pattern = agent.fail().pattern
    assert signs_with_same_error(pattern) == [sign]
    client_as("reviewer").post(f"/patterns/{pattern.pk}/link/", {"sign": sign.ref})
    assert (signs_with_same_error(pattern), pattern.signs.get()) == ([], sign)


def test_a_solution_that_comes_second_is_shown_rather_than_dropped(agent, client_as):
    client, url = client_as("reviewer"), f"/patterns/{agent.fail().pattern_id}/sign/"
    assert "was not saved" not in client.post(url, {"solution": "First."}, follow=True).text
    assert "Yours was not saved: “Second.”" in client.post(url, {"solution": "Second."}, follow=True).text
