from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from django.db import connection

from core.accounts.actors import COMMAND_LINE, Actor
from core.errors import Forbidden, Refused
from learnings.recorder.formats.schema import Resolution
from learnings.recorder.models import Cascade, Record
from learnings.recorder.records.recording import record_failure, record_history


def test_ids_count_up_within_a_day_and_a_repository(agent, agent_in):
    ids = [agent.fail().record_id, agent.fail().record_id, agent_in("other").fail().record_id]
    yesterday = agent.fail(minutes_ago=24 * 60).record_id
    assert [one[-4:] for one in (*ids, yesterday)] == ["-001", "-002", "-001", "-001"]


def test_eight_writers_get_distinct_ids_and_exact_counts(transactional_db, agent):
    def write(writer):
        try:
            return [
                agent.fail(f"KeyError: 'field_{'abcd'[n % 4]}'", session_id=f"{writer}-{n // 10}").record_id
                for n in range(writer, writer + 250)
            ]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        ids = [record_id for written in pool.map(write, range(8)) for record_id in written]
    assert len(set(ids)) == Record.objects.count() == 2000
    assert list(agent.counts().values()) == [500] * 4


def test_a_known_key_stores_nothing(agent):
    first, again = agent.record(key="toolu_1"), agent.record(key="toolu_1")
    assert (first.is_new, again.is_new, again.record) == (True, False, first.record)
    assert list(agent.counts().values()) == [1]


def test_history_raises_no_cascade_and_counts_no_key_twice(agent):
    live = agent.fail(key="toolu_1")
    fixed = replace(agent.report(key="toolu_1"), resolution=Resolution(action="Retried", success=True))
    reports = [
        fixed,
        agent.report(key="toolu_2"),
        agent.report(key="toolu_2"),
        agent.report(),
        agent.report(),
    ]
    records = record_history(agent.repository, reports, by=COMMAND_LINE)
    assert (records[0], records[1]) == (live, records[2])
    assert Record.objects.get(pk=live.pk).resolution["action"] == "Retried"
    assert list(agent.counts().values()) == [4]
    assert not Cascade.objects.exists()


def test_history_is_stored_in_bulk(agent, django_assert_max_num_queries):
    reports = [agent.report(f"KeyError: 'k{n % 3}'", key=str(n)) for n in range(1100)]
    with django_assert_max_num_queries(80):
        records = record_history(agent.repository, reports, by=COMMAND_LINE)
    assert records[-1].record_id.endswith("-1100")


def test_a_failure_takes_few_queries(agent, django_assert_max_num_queries):
    agent.fail()
    with django_assert_max_num_queries(8):
        agent.fail()


def test_a_second_attempt_keeps_the_first(agent):
    record = agent.resolve(agent.fail(), "Waited", success=False)
    agent.resolve(record, "Waited", success=False)
    assert (record.fixed_at, record.pattern.state) == (None, "open")
    agent.resolve(record, "Started it")
    assert [attempt["action"] for attempt in record.resolutions] == ["Waited", "Started it"]
    assert (record.failed_fixes, record.pattern.state) == (1, "fixed")
    assert agent.fail().pattern.state == "returned"


def test_an_empty_resolution_or_classification_is_refused(agent):
    with pytest.raises(Refused, match="resolution: give"):
        agent.resolve(agent.fail(), None, None)
    with pytest.raises(Refused, match="classification: give"):
        agent.classify(agent.fail())


def test_a_viewer_cannot_record(agent, member):
    with pytest.raises(Forbidden):
        record_failure(agent.repository, agent.report(), by=Actor.of_user(member("viewer")))
