from importlib import import_module

import pytest
from django.apps import apps

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from learnings.recorder.cascades.diagnosis import diagnose
from learnings.recorder.epics.aggregate import aggregate
from learnings.recorder.models import Cascade, Epic, Record
from learnings.recorder.patterns import curation
from learnings.recorder.patterns.fixes import fixes_in
from learnings.recorder.queries import find_cascade
from learnings.recorder.settings import configure

A, B = "KeyError: 'a'", "KeyError: 'b'"


def open_cascades():
    return {one.pattern.title: one.records.count() for one in Cascade.objects.filter(cleared_at=None)}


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


def test_merged_patterns_have_one_cascade_for_a_run_and_one_fix_clears_it(agent, reviewer):
    one, other = ([agent.record(error) for _ in range(3)][-1] for error in (A, B))
    lone = agent.fail()
    curation.merge(one.record.pattern, [other.record.pattern, lone.pattern], by=reviewer)
    assert open_cascades() == {A: 7}
    assert find_cascade(Repository.objects.all(), other.check.cascade.pk) == one.check.cascade
    agent.resolve(agent.fail(B))
    assert open_cascades() == {}
    assert not Record.objects.filter(fixed_at=None).exists()


def test_a_merge_keeps_the_cascades_of_two_runs_apart(agent, reviewer):
    one, other = ([agent.fail(error, session_id=error) for _ in range(3)][-1] for error in (A, B))
    curation.merge(one.pattern, [other.pattern], by=reviewer)
    agent.resolve(one)
    assert Cascade.objects.get(cleared_at=None).run == B


@pytest.mark.parametrize(
    ("failures", "leaving", "expected"),
    [(3, 3, {"New": 3}), (4, 3, {"New": 3}), (4, 1, {A: 3}), (6, 3, {A: 3, "New": 3}), (4, 2, {})],
)
def test_a_cascade_follows_its_records_through_a_split(agent, reviewer, failures, leaving, expected):
    pattern = agent.fail(A, session_id="elsewhere").pattern
    ids = [agent.fail(A).record_id for _ in range(failures)]
    curation.split(pattern, "New", records=ids[:leaving], by=reviewer)
    assert open_cascades() == expected


def test_the_failures_of_a_cascade_that_a_split_ended_still_count(agent, reviewer):
    last = [agent.fail() for _ in range(3)][-1]
    curation.split(last.pattern, "Cache is down", records=[last.record_id], by=reviewer)
    assert agent.cascades()


def test_a_cascade_follows_records_that_are_named_one_by_one(agent):
    for record in [agent.fail("Smoke tests failed") for _ in range(3)]:
        agent.classify(record, pattern="Stale cache")
    assert open_cascades() == {"Stale cache": 3}


def test_a_fix_resolves_the_whole_cascade_until_it_is_taken_back(agent):
    first, _, last = (agent.fail(story_id=f"7-{n}") for n in (1, 2, 3))
    agent.resolve(first, "Waited", success=False)
    agent.resolve(last, "Started it")
    assert aggregate(agent.repository, "7").unresolved == 0
    assert [(fix.action, fix.times) for fix in fixes_in(Record.objects.all())] == [("Started it", 1)]
    agent.resolve(last, "Started it", success=False)
    assert aggregate(agent.repository, "7").unresolved == 3


def test_an_upgrade_resolves_the_cascades_that_were_fixed_before(agent):
    first, *_ = (agent.fail() for _ in range(3))
    agent.resolve(first)
    unrelated = agent.fail(session_id="later")
    Record.objects.exclude(pk=first.pk).update(fixed_at=None, resolved_by="")
    import_module("learnings.recorder.migrations.0003_resolve_fixed_cascades").resolve_with_the_fix(
        apps, None
    )
    assert Record.objects.filter(resolved_by=first.record_id).count() == 2
    assert Record.objects.get(fixed_at=None) == unrelated


def test_a_second_fix_keeps_the_cascade_resolved_when_the_first_is_taken_back(agent):
    first, second, third = (agent.fail() for _ in range(3))
    agent.resolve(first, "Waited")
    agent.resolve(second, "Started it")
    agent.resolve(first, "Waited", success=False)
    third.refresh_from_db()
    assert third.resolved_by == second.record_id
    assert first.resolved_by == second.record_id


def test_taking_a_fix_back_reopens_a_pattern_that_was_split_off(agent, reviewer):
    first, _, third = (agent.fail() for _ in range(3))
    agent.resolve(first, "Waited")
    branch = curation.split(first.pattern, "Another", records=[third.record_id], by=reviewer)
    agent.resolve(first, "Waited", success=False)
    branch.refresh_from_db()
    assert branch.state == "open"


def test_red_checks_count_towards_no_cascade_even_in_a_merged_pattern(agent, reviewer):
    check = "Error: The code breaks the linter's rule F401"
    assert not any(agent.cascades(check, session_id="one") for _ in range(4))
    curation.merge(agent.fail(A, session_id="one").pattern, [agent.fail(check).pattern], by=reviewer)
    assert not agent.cascades(A, session_id="one")
    assert agent.record(A, session_id="one").check.cascade.records.count() == 3
