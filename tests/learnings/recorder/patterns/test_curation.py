import pytest

from learnings.recorder.epics.aggregate import aggregate
from learnings.recorder.formats.schema import Classification
from learnings.recorder.models import Pattern
from learnings.recorder.patterns import curation
from learnings.signs.patterns import sign_from_pattern

A, B = "KeyError: 'a'", "KeyError: 'b'"
CLASSIFY = ["records", "classify", "--repo", "app"]


def test_report_and_filters_follow_the_pattern_and_the_record_says_so(agent, reviewer, client_as, cli):
    record = agent.classify(agent.fail(A, story_id="7-1"), category="syntax")
    agent.fail(A, story_id="7-2")
    alone = agent.classify(agent.fail("Smoke tests failed", story_id="7-2"), category="syntax")
    curation.describe(record.pattern, Classification(category="environment"), by=reviewer)
    client = client_as("viewer")

    def listed(category):
        return list(client.get(f"/recorder/record/?category__exact={category}").context["cl"].queryset)

    assert aggregate(agent.repository, "7").as_json()["by_category"] == {"environment": 2, "syntax": 1}
    assert len(listed("environment")) == 2
    assert listed("syntax") == [alone]
    assert "classified differently" in client.get(record.get_absolute_url()).text
    assert "classified differently" not in client.get(alone.get_absolute_url()).text
    assert "Its pattern has another category" in cli(*CLASSIFY, record, "--category", "logic").stderr
    reply = cli.json(*CLASSIFY, record, "--category", "logic")
    assert reply["overruled"] == ["category"]
    assert reply["counted_classification"] == {"category": "environment"}


def test_a_reviewer_changes_the_pattern_through_a_record(agent, reviewer):
    record, _ = agent.classify(agent.fail(A), pattern="Keys", prevention_rule="Use get"), agent.fail(A)
    sign = sign_from_pattern(record.pattern, by=reviewer)
    curation.describe(record.pattern, Classification(category="syntax"), by=reviewer)
    changes = Classification(pattern="Missing keys", category="logic", prevention_rule="")
    curation.classify(record, changes, by=reviewer)
    assert agent.counts() == {"Missing keys": 2}
    assert sign.patterns.get() == record.pattern
    assert record.counted_classification == {"pattern": "Missing keys", "category": "logic"}
    assert record.classification == record.counted_classification


def test_another_patterns_name_merges_an_unnamed_pattern_but_moves_one_named_record(agent, reviewer):
    agent.classify(agent.fail(A), pattern="Keys")
    record, _ = agent.fail(B), agent.fail(B)
    curation.classify(record, Classification(category="logic"), by=reviewer)
    curation.classify(record, Classification(pattern="keys"), by=reviewer)
    assert agent.counts() == {"Keys": 3}
    agent.classify(agent.fail(), pattern="Database")
    curation.classify(record, Classification(pattern="Database"), by=reviewer)
    assert agent.counts() == {"Keys": 2, "Database": 2}


@pytest.mark.parametrize("others", [0, 1])
def test_a_record_that_an_agent_renames_keeps_its_sign(agent, reviewer, others):
    record = agent.classify(agent.fail(A), pattern="Keys", prevention_rule="Use get")
    sign = sign_from_pattern(record.pattern, by=reviewer)
    for _ in range(others):
        agent.fail(A)
    agent.classify(record, pattern="Missing keys")
    assert record.pattern.name == "Missing keys"
    assert record.pattern.signs.get() == sign


def test_what_a_reviewer_cleared_is_not_filled_again(agent, cli):
    stated = {"pattern": "Keys", "category": "logic", "preventable": False, "prevention_rule": "Use get"}
    record = agent.classify(agent.fail(A), **stated)
    fields = ("name", "category", "preventable", "rule")
    cli("patterns", "edit", record.pattern_id, *(f"--clear={field}" for field in fields))
    agent.classify(record, **stated)
    assert record.counted_classification == {}
    assert agent.counts() == {A: 1}


def test_clearing_a_records_field_takes_back_what_it_gave_its_pattern(agent, api_as):
    agent.classify(agent.fail(A), category="syntax")
    record = agent.classify(agent.fail(A), pattern="Keys", category="logic", prevention_rule="Use get")
    url, api = f"/repos/app/records/{record}/classification", api_as("agent")
    reply = api.post(url, {"clear": ["pattern", "category", "prevention_rule"]}).json()
    assert "classification" not in reply
    assert reply["counted_classification"] == {"category": "syntax"}
    assert api.post(url, {"classification": {"category": "logic"}, "clear": ["category"]}).status_code == 422
    assert api.post(url, {"clear": ["failure"]}).status_code == 422


def test_clearing_its_name_returns_a_record_to_its_fingerprints_pattern(agent, cli):
    agent.classify(agent.fail(A), pattern="Config")
    record = agent.classify(agent.fail(A), pattern="Payload")
    cli(*CLASSIFY, record, "--pattern", "")
    assert agent.counts() == {"Config": 2}


def test_a_merge_keeps_every_rule_and_says_what_differed(agent, cli):
    one = agent.classify(agent.fail(A), category="logic", prevention_rule="Use get")
    other = agent.classify(agent.fail(B), category="syntax", prevention_rule="Validate first")
    said = cli("patterns", "join", one.pattern_id, other.pattern_id).stderr
    assert Pattern.objects.get(pk=one.pattern_id).prevention_rule == "Use get\nValidate first"
    assert "all are kept" in said
    assert "categories differed: it is logic" in said


def test_a_split_takes_along_what_its_records_state(agent, reviewer):
    agent.fail(A)
    record = agent.classify(agent.fail(A), category="syntax")
    assert curation.split(record.pattern, "Odd", records=[record.record_id], by=reviewer).category == "syntax"


def test_a_merge_keeps_a_rule_whose_words_are_part_of_another(agent, reviewer):
    one = agent.classify(agent.fail(A), prevention_rule="Never commit the lock file").pattern
    other = agent.classify(agent.fail(B), prevention_rule="Commit the lock file").pattern
    curation.merge(one, [other], by=reviewer)
    assert one.prevention_rule == "Never commit the lock file\nCommit the lock file"


def test_a_name_that_was_taken_back_can_be_given_again(agent, cli):
    record = agent.classify(agent.fail(A), pattern="Keys")
    cli(*CLASSIFY, record, "--clear", "name")
    agent.classify(record, pattern="Keys")
    assert agent.counts() == {"Keys": 1}
