import random

import pytest
from django.db import connection
from django.db.models import Q

from learnings.agents.live.shared_cascades import join_shared_cascade
from learnings.recorder.cascades.runs import run_of
from learnings.recorder.models import Cascade, Record
from learnings.recorder.patterns import curation
from learnings.recorder.records.recording import record_history
from learnings.recorder.records.storage import locked

RUNS = {
    "time": lambda dice: {"minutes_ago": dice.randrange(100)},
    "session": lambda dice: {"session_id": dice.choice("aaaabc")},
    "epic": lambda dice: {"epic_id": "7", "story_id": dice.choice([None, *(f"7-{n}" for n in range(1, 9))])},
}


@pytest.mark.parametrize("run", RUNS)
def test_running_counts_equal_a_fresh_count_whatever_happens_between_failures(agent, reviewer, run):
    dice, longest = random.Random(1), 0
    for step in range(70):
        recorded = agent.record(**RUNS[run](dice))
        record, check = recorded.record, recorded.check
        with locked(agent.repository) as recorder:
            counted = Q(cascade=None) | Q(cascade__cleared_at=None, cascade__pattern=record.pattern)
            assert check.failures_in_window == run_of(record, recorder).failures.filter(counted).count()
            if record.session and step > 50:
                join_shared_cascade(Record.objects.get(pk=record.pk), recorder)
        for cascade in Cascade.objects.exclude(size=None):
            assert cascade.size == cascade.records.count()
            longest = max(longest, cascade.size)
        other = dice.choice(Record.objects.filter(pattern=record.pattern).order_by("pk"))
        match step % 20:
            case 7:
                record_history(agent.repository, [agent.report(**RUNS[run](dice))], by=reviewer)
            case 11:
                agent.classify(other, pattern=f"Another cause {step}")
            case 15:
                curation.split(record.pattern, f"Split {step}", records=[other.record_id], by=reviewer)
            case 18:
                agent.resolve(other, success=30 < step < 50)
    assert longest > 15


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts the steps of SQLite's engine.")
@pytest.mark.parametrize("context", [{}, {"session_id": "a"}, {"story_id": "7-1"}])
def test_joining_a_cascade_reads_none_of_its_other_records(agent, api_as, reviewer, context):
    api = api_as("agent")

    def steps_of_one_more(earlier):
        record_history(agent.repository, [agent.report(**context)] * earlier, by=reviewer)
        failure = agent.report(**context).failure.as_json()
        for _ in range(3):
            steps = []
            connection.connection.set_progress_handler(lambda steps=steps: steps.append(1), 10)
            reply = api.post("/repos/app/records", {"failure": failure}).json()
        connection.connection.set_progress_handler(None, 0)
        assert reply["cascade"]["diagnosis"]["summary"].startswith(f"{Record.objects.count()} similar")
        return len(steps)

    few, many = steps_of_one_more(30), steps_of_one_more(600)
    assert many < few * 1.2
