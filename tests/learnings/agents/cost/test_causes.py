from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from dashboard.reports.catalogue import open_report
from dashboard.reports.filters import Filters
from dashboard.rollups.services import refresh_now
from learnings.agents.client.readers.files import reduce_file
from learnings.agents.cost import services
from learnings.agents.cost.causes import CAUSE_COLUMNS
from learnings.agents.explain.sessions import by_cause, calls_of
from learnings.agents.models import Charge, Session
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from tests.learnings.agents.cost.histories import MODEL, OLD, RUNNING_ON, STATING_ITS_OWN, History
from tests.learnings.agents.rollouts import Rollout
from tests.learnings.agents.scripts import SONNET, Script


def call(script, written, cached=0, *, after=0, **fields):
    """At Sonnet's prices, a million tokens cost $3.75 to write and $0.30 to read."""
    script.now += timedelta(minutes=after)
    usage = {"cache_creation_input_tokens": written, "cache_read_input_tokens": cached}
    return script.reply(**{"input": 0, "output": 0} | usage | fields)


def split():
    return {row.name: row.cost_usd for row in by_cause(Session.objects.all()) if row.cost_usd}


def as_the_release_sent(report):
    report.messages = [replace(one, thread=None, prompted=False, compacted=False) for one in report.messages]
    return report


def test_each_token_goes_to_its_cause(store):
    main = call(call(Script(), 100_000, output=1000), 20_000, 100_000)
    call(call(main, 124_000, after=30), 104_000, 20_000)
    store(main, call(Script(agent="helper"), 40_000, output=1000))
    assert split() == {
        "rereading": Decimal("0.036"),
        "rewriting": Decimal("0.45"),
        "misses": Decimal("0.39"),
        "new_context": Decimal("0.465"),
        "output": Decimal("0.015"),
        "subagents": Decimal("0.165"),
    }


def test_a_pause_that_the_cache_outlasts_costs_nothing(store):
    store(call(call(Script(), 100_000), 4000, 100_000, after=30))
    assert split().keys() == {"rereading", "new_context"}


def test_a_summary_after_a_pause_is_new_context(store):
    store(call(call(Script(), 100_000).add("system", subtype="compact_boundary"), 30_000, after=30))
    assert split().keys() == {"new_context"}
    assert Session.objects.get().compactions == 1


def test_a_model_with_no_cache_rewrites_none(store):
    store(call(call(Script(), 0, input=5000), 0, input=6000, after=30))
    assert split().keys() == {"new_context"}


def test_a_reported_total_is_split_as_its_calls_weigh_and_what_they_lack_is_other(store):
    script = call(Script(), 0, 100_000, output=2000, model=MODEL)
    used = {"cacheReadInputTokens": 100_000, "outputTokens": 2000, "inputTokens": 20_000, "costUSD": 8}
    store(script.add("cost-state", totalCostUSD=8, modelUsage={MODEL: used}))
    assert split() == {"rereading": 2, "output": 2, "other": 4}
    assert calls_of(Session.objects.get())[0].cost_usd == 4


def test_output_that_a_stream_leaves_out_is_still_output(store):
    store(Script(stream=True).reply(input=5000, output=1, stop=None).result(0.0225))
    assert split() == {"new_context": Decimal("0.015"), "output": Decimal("0.0075")}


def test_a_fork_pays_for_its_own_calls_and_for_rewriting_its_parents_cache(store):
    parent, fork = call(Script("parent"), 100_000), Script("fork")
    fork.lines = [line | {"sessionId": "fork"} for line in parent.lines]
    store(call(fork, 100_000, after=30), parent)
    forked = Session.objects.get(key="fork")
    assert forked.rewriting_usd == forked.cost_usd == Decimal("0.375")
    assert len(calls_of(forked)) == 1


def test_an_upgrade_splits_what_the_release_stored(shop):
    script = call(call(Script(), 100_000), 100_000, after=30)
    store_upload(shop, Upload([as_the_release_sent(script.reduced())]), by=COMMAND_LINE)
    Session.objects.update(cost_outdated=True, **dict.fromkeys(CAUSE_COLUMNS.values()))
    services.recost_outdated(print)
    assert split() == {"new_context": Decimal("0.375"), "rewriting": Decimal("0.375")}
    assert Session.objects.get().compactions is None


@pytest.mark.parametrize("order", [list, reversed])
def test_importing_again_tells_the_subagents_apart(shop, order):
    script = call(Script(agent="helper"), 100_000)
    for report in order([as_the_release_sent(script.reduced()), script.reduced()]):
        store_upload(shop, Upload([report]), by=COMMAND_LINE)
    assert split().keys() == {"subagents"}


TOKENS = st.integers(0, 250_000)
CALLS = st.fixed_dictionaries(
    {
        "written": TOKENS,
        "cached": TOKENS,
        "input": st.integers(0, 999),
        "output": st.integers(0, 9999),
        "after": st.sampled_from([0, 0, 30, 900]),
        "model": st.sampled_from([SONNET, "eu.anthropic.claude-opus-4-6-v1", MODEL]),
        "stop": st.sampled_from(["end_turn", None]),
        "server_tool_use": st.sampled_from([None, {"web_search_requests": 1}]),
    }
)


@settings(max_examples=12, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([OLD, RUNNING_ON, STATING_ITS_OWN]), st.data())
def test_the_causes_add_up_exactly_everywhere(shop, folder, version, data):
    scripts = [Script(), Script(agent="helper"), Script("ci", stream=True)]
    for script in scripts:
        for drawn in data.draw(st.lists(CALLS, min_size=1, max_size=5)):
            call(script, **drawn)
    scripts[-1].result(data.draw(st.floats(0.001, 99)), input=data.draw(TOKENS), output=data.draw(TOKENS))
    forks = History(version).run("a", 2, unseen=data.draw(TOKENS)).run("a").run("fork", fork_of="a")
    scripts += data.draw(st.sampled_from([forks.streams, forks.result_files, forks.transcripts]))
    codex = Rollout(at=scripts[0].now).turn().reply().reply()
    reports = [script.reduced() for script in scripts]
    reports += [reduce_file(one.save(folder)).sessions[0] for one in (codex, codex.subagent().turn().reply())]
    with transaction.atomic():
        for report in data.draw(st.permutations(reports)):
            sent = as_the_release_sent(report) if data.draw(st.booleans()) else report
            store_upload(shop, Upload([sent]), by=COMMAND_LINE)
        refresh_now(Repository.objects.all())
        spend = open_report("spend", COMMAND_LINE, Filters(since="2026-01-01", days=None))
        in_spend = {row["name"]: row["cost_usd"] for row in spend.table("by_cause").rows}
        rows, of_sessions = [*Charge.objects.all(), *Session.objects.all()], split()
        total = sum(filter(None, Session.objects.values_list("cost_usd", flat=True)))
        transaction.set_rollback(True)
    assert sum(of_sessions.values()) == total
    assert in_spend == of_sessions
    for row in (row for row in rows if row.cost_usd is not None):
        parts = [getattr(row, column) or 0 for column in CAUSE_COLUMNS.values()]
        assert min(parts) >= 0
        assert sum(parts) <= row.cost_usd
