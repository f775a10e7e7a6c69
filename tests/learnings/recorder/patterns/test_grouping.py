import pytest

from core.accounts.actors import Actor
from core.errors import Forbidden, OutOfDate, Refused
from learnings.recorder.formats.schema import Classification
from learnings.recorder.patterns import curation
from learnings.recorder.patterns.ranking import project_patterns
from learnings.recorder.patterns.search import PatternSearch

A, B = "KeyError: 'a'", "KeyError: 'b'"


def test_a_stated_category_beats_the_suggestion(agent):
    record = agent.fail(A)
    [row] = project_patterns(agent.repository, PatternSearch(category="logic"))
    assert (row["category"], row["category_suggested"]) == ("logic", True)
    agent.classify(record, category="environment")
    assert project_patterns(agent.repository, PatternSearch(category="logic")) == []
    assert (
        project_patterns(agent.repository, PatternSearch(category="environment"))[0]["category_suggested"]
        is False
    )


def test_one_name_joins_fingerprints_with_their_past_and_future(agent):
    agent.fail(A)
    agent.classify(agent.fail(A), pattern="Missing keys", prevention_rule="Use get")
    agent.classify(agent.fail(B), pattern="missing  keys.")
    assert agent.fail(B).pattern.prevention_rule == "Use get"
    assert agent.counts() == {"Missing keys": 4}


def test_another_name_takes_only_its_own_record(agent):
    agent.classify(agent.fail(A), pattern="Config")
    agent.classify(agent.fail(A), pattern="Payload")
    agent.fail(A)
    assert agent.counts() == {"Config": 2, "Payload": 1}


def test_correcting_a_lone_records_name_takes_its_fingerprint_along(agent):
    record = agent.classify(agent.fail(A), pattern="Confg")
    agent.classify(record, pattern="Config")
    agent.fail(A)
    assert agent.counts() == {"Config": 2}


def test_a_name_for_one_vague_failure_says_nothing_about_the_next(agent):
    agent.classify(agent.fail("Smoke tests failed"), pattern="Stale cache")
    agent.fail("Smoke tests failed")
    assert agent.counts() == {"Stale cache": 1, "Smoke tests failed": 1}


def test_a_merge_lasts_and_can_be_undone(agent, reviewer):
    one, other = agent.fail(A), agent.fail(B)
    curation.merge(one.pattern, [other.pattern], by=reviewer)
    agent.fail(B)
    assert agent.counts() == {A: 3}
    with pytest.raises(OutOfDate):
        curation.rename(other.pattern, "Late", by=reviewer)
    curation.split(one.pattern, "Only b", fingerprints=[other.fingerprint], by=reviewer)
    agent.fail(B)
    assert agent.counts() == {A: 1, "Only b": 3}


def test_a_split_survives_the_same_classification_again(agent, reviewer):
    first, second = (agent.classify(agent.fail(A), pattern="Config") for _ in range(2))
    curation.split(first.pattern, "Payload", records=[second.record_id], by=reviewer)
    agent.classify(second, pattern="Config", category="logic")
    agent.fail(A)
    assert agent.counts() == {"Config": 2, "Payload": 1}


def test_a_reviewers_name_and_rule_last(agent, reviewer):
    pattern = agent.classify(agent.fail(A), pattern="keys").pattern
    curation.describe(pattern, Classification(pattern="Missing keys", prevention_rule="Use get"), by=reviewer)
    record = agent.classify(agent.fail(B), pattern="keys", prevention_rule="Ignore it", preventable=True)
    assert agent.counts() == {"Missing keys": 2}
    assert (record.pattern.prevention_rule, record.pattern.preventable) == ("Use get", True)


def test_a_muted_pattern_counts_but_is_not_ranked(agent, reviewer):
    pattern = agent.fail(A).pattern
    curation.set_muted(pattern, True, by=reviewer)
    agent.fail(A)
    assert project_patterns(agent.repository) == []
    curation.set_muted(pattern, False, by=reviewer)
    assert project_patterns(agent.repository)[0]["occurrences"] == 2


def test_curation_refuses_what_would_confuse(agent, agent_in, reviewer, member):
    named, record = agent.classify(agent.fail(A), pattern="Config").pattern, agent.fail(B)
    with pytest.raises(Refused, match="already goes by that name"):
        curation.rename(record.pattern, "config", by=reviewer)
    with pytest.raises(Refused, match="one repository"):
        curation.merge(named, [agent_in("other").fail(A).pattern], by=reviewer)
    with pytest.raises(Refused, match="but not all"):
        curation.split(record.pattern, "New", records=[record.record_id], by=reviewer)
    with pytest.raises(Refused, match="not a record of this pattern"):
        curation.split(named, "New", records=[record.record_id], by=reviewer)
    with pytest.raises(Forbidden):
        curation.set_muted(named, True, by=Actor.of_user(member("viewer")))
