from learnings.recorder.epics.aggregate import aggregate

DAY = 24 * 60


def report(agent):
    return aggregate(agent.repository, "7").as_json()


def test_an_epic_adds_up_and_says_which_categories_are_suggested(agent):
    agent.classify(agent.resolve(agent.fail(story_id="7-1")), category="environment", pattern="No database")
    agent.fail(story_id="7-2")
    agent.fail("KeyError: 'x'", epic_id="7")
    agent.fail("Smoke tests failed", story_id="7-2")
    agent.fail(story_id="8-1", minutes_ago=10 * DAY)
    found = report(agent)
    assert [found[key] for key in ("total_failures", "resolved", "unresolved")] == [4, 1, 3]
    assert found["by_category"] == {"environment": 2, "logic": 1, "unclassified": 1}
    assert found["by_category_suggested"] == {"logic": 1}
    assert found["top_patterns"][0] == {"pattern": "No database", "occurrences": 2, "prevention_rule": None}
    assert found["recommendations"] == []


def test_a_failed_fix_is_set_against_the_one_that_worked(agent):
    record = agent.classify(agent.fail(story_id="7-1"), pattern="No database")
    agent.resolve(record, "Waited", success=False)
    assert report(agent)["recommendations"] == [
        "“Waited” did not resolve “No database”. No fix has worked yet."
    ]
    agent.resolve(record, "Started it")
    assert report(agent)["recommendations"] == ["“Waited” did not resolve “No database”. “Started it” did."]


def test_a_pattern_rises_when_a_week_doubles_it(agent):
    for days in (10, 9, 3, 2, 1):
        agent.fail(story_id="7-1", minutes_ago=days * DAY)
    assert report(agent)["recommendations"] == []
    agent.fail(story_id="7-1")
    [text] = report(agent)["recommendations"]
    assert "is rising: 4 failures in the week" in text
    assert text.endswith("and 2 in the week before.")


def test_an_epic_without_failures_is_all_zeros(agent):
    assert report(agent)["total_failures"] == 0
