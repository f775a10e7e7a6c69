import pytest

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from learnings.recorder import curation
from learnings.recorder.configuring import configure
from learnings.recorder.diagnosis import diagnose
from learnings.recorder.models import Cascade, Epic


def stories(*ids, **context):
    return [{"story_id": story, **context} for story in ids]


@pytest.mark.parametrize(
    ("failures", "cascades"),
    [
        ([{}, {}, {}], True),
        ([{"minutes_ago": 61}, {}, {}], False),
        ([{}, {"error": "KeyError: 'id'"}, {}], False),
        ([{"error": ""}] * 3, False),
        ([{"session_id": "a", "minutes_ago": 600}, {"session_id": "a"}, {"session_id": "a"}], True),
        ([{"session_id": session} for session in "abc"], False),
        (stories("8-1", "8-3", "8-5", minutes_ago=9000), True),
        (stories("8-5", "8-3", "8-1"), True),
        (stories("8-1", "8-3", "8-6"), False),
        (stories("7-1", "8-1", "9-1"), False),
        (stories("cart", "tax", "mail", epic_id="shop"), True),
        ([*stories("8-1", "8-2"), {"epic_id": "8"}], True),
    ],
)
def test_three_similar_failures_in_one_run_are_a_cascade(agent, failures, cascades):
    assert [agent.cascades(**failure) for failure in failures] == [False, False, cascades]


def test_named_stories_leave_the_window_as_others_fail(agent):
    for story in "ab":
        agent.fail(story_id=story, epic_id="shop")
    for story in "cde":
        agent.fail("KeyError: 'id'", story_id=story, epic_id="shop")
    assert agent.record(story_id="f", epic_id="shop").check.failures_in_window == 2


def test_the_state_files_queue_orders_the_stories(agent):
    Epic.objects.create(repository=agent.repository, epic_id="shop", stories=list("abcdefg"))
    assert [agent.cascades(story_id=story, epic_id="shop") for story in "adgf"] == [False] * 3 + [True]


def test_resolved_failures_do_not_count(agent):
    agent.resolve(agent.fail())
    assert [agent.cascades() for _ in range(3)] == [False, False, True]


def test_a_cascade_opens_once_and_only_a_successful_resolution_clears_it(agent):
    results = [agent.record() for _ in range(4)]
    assert [result.check.opened for result in results] == [False, False, True, False]
    agent.resolve(results[0].record, "Waited", success=False)
    assert agent.cascades()
    agent.resolve(results[1].record)
    assert Cascade.objects.get().cleared_how == f"Resolved in {results[1].record}"
    assert [agent.cascades() for _ in range(3)] == [False, False, True]


def test_threshold_window_and_action_are_set_per_repository(agent, agent_in):
    configure(agent.repository, {"threshold": 2, "window_minutes": 300, "action": "warn"}, by=COMMAND_LINE)
    other = agent_in("other")
    for one in (agent, other):
        one.fail(minutes_ago=200)
    assert (agent.record().check.action, other.record().check.action) == ("warn", "continue")
    configure(agent.repository, {"action": "off"}, by=COMMAND_LINE)
    assert not agent.cascades()


def test_muting_or_splitting_ends_a_cascade(agent, reviewer):
    last = [agent.fail() for _ in range(3)][-1]
    curation.split(last.pattern, "Cache is down", records=[last.record_id], by=reviewer)
    assert not Cascade.objects.filter(cleared_at=None).exists()
    last = [agent.fail() for _ in range(3)][-1]
    curation.set_muted(last.pattern, True, by=reviewer)
    assert not Cascade.objects.filter(cleared_at=None).exists()
    assert not any(agent.cascades() for _ in range(3))


def test_a_diagnosis_shows_each_reader_only_what_they_may_see(agent, agent_in, reviewer):
    for name, restricted in (("public", False), ("secret", True)):
        other = agent_in(name, restricted=restricted)
        other.resolve(other.fail(), f"The {name} fix")
    agent.resolve(agent.fail(file="db.py", story_id="8-1"), "Waited", success=False)
    agent.fail(file="db.py", story_id="8-2")
    cascade = agent.record(file="api.py", story_id="8-2").check.cascade

    seen = diagnose(cascade, Repository.objects.visible_to(reviewer))
    assert seen.summary == "3 similar failures in epic 8: connect ECONNREFUSED <host>"
    assert seen.where == {"files": ["db.py", "api.py"], "stories": ["8-2", "8-1"], "phases": []}
    assert [attempt.action for attempt in seen.tried] == ["Waited"]
    assert [fix.action for fix in seen.resolved_before] == ["The public fix"]
    assert "The public fix" in seen.recommendation
    assert len(diagnose(cascade, Repository.objects.all()).resolved_before) == 2


def test_a_vague_error_borrows_no_fix_from_elsewhere(agent, agent_in):
    other = agent_in("other")
    other.resolve(other.fail("Smoke tests failed"))
    cascade = [agent.record("Smoke tests failed") for _ in range(3)][-1].check.cascade
    assert diagnose(cascade, Repository.objects.all()).resolved_before == []
