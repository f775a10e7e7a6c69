from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from core.accounts.actors import COMMAND_LINE
from learnings.agents.cost import services
from learnings.agents.models import Charge, Link, Session
from learnings.agents.protocol import Upload
from learnings.agents.sessions import queries
from learnings.agents.sessions.uploads import store_upload
from tests.learnings.agents.cost.histories import MODEL, OLD, RUNNING_ON, STATING_ITS_OWN, History
from tests.learnings.agents.scripts import SONNET, Script

VERSIONS = [OLD, RUNNING_ON, STATING_ITS_OWN]


def total():
    return queries.totals(Session.objects.all())


def cost_by(grouping):
    return {row.name: row.cost_usd for row in queries.cost_rows(Session.objects.all(), grouping)}


def resumed_and_forked(version):
    return History(version).run("a", 3).run("a", 2).run("fork", fork_of="a")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("source", ["streams", "result_files"])
def test_a_run_its_resumption_and_a_fork_count_once(store, version, source):
    history = resumed_and_forked(version)
    store(*reversed(getattr(history, source)))
    assert total().cost_usd == history.cost


def test_a_model_on_no_price_list_costs_what_the_transcript_says(store):
    history = History().run("a", 3, unseen=400)
    parents_cost = history.cost
    store(*history.run("fork", fork_of="a").transcripts)
    assert cost_by("model") == {MODEL: history.cost}
    assert Session.objects.get(key="a").cost_usd == parents_cost
    assert total().unpriced_sessions == 0


def test_a_reported_cost_is_shared_over_the_days_and_branches_of_its_messages(store):
    script = Script().reply(model=MODEL, input=1000, output=0)
    script.now, script.branch = script.now + timedelta(days=1), "cart"
    script.reply(model=MODEL, input=3000, output=0)
    models = {MODEL: {"inputTokens": 4000, "costUSD": 8}, "titles": {"inputTokens": 40, "costUSD": 0.04}}
    store(script.add("cost-state", totalCostUSD=8.04, modelUsage=models))
    assert cost_by("day") == {date(2026, 3, 2): Decimal("2.01"), date(2026, 3, 3): Decimal("6.03")}
    assert cost_by("branch") == {"main": Decimal("2.01"), "cart": Decimal("6.03")}
    assert cost_by("model") == {MODEL: 8, "titles": Decimal("0.04")}


def test_a_killed_process_and_a_running_one_are_priced_from_their_messages(store):
    history = History(model=SONNET).run("a").run("a", 2, killed=True).run("a").run("a", killed=True)
    store(*history.transcripts)
    messages = [line["message"]["usage"] for line in history.saved["a"].lines if "message" in line]
    assert total().tokens["input"] == sum(used["input_tokens"] for used in messages)
    estimated = Charge.objects.get(source="estimated")
    assert estimated.tokens_input == sum(messages[number]["input_tokens"] for number in (1, 2, 4))


def test_a_fork_that_copied_no_message_still_starts_from_its_parent(store):
    history = History().run("a", 3).run("fork", fork_of="a", unseen=50)
    del history.saved["fork"].lines[:3]  # A compaction left them out.
    store(*history.transcripts)
    assert total().cost_usd == history.cost


def test_sessions_that_began_in_the_same_millisecond_are_both_counted(store):
    history = History().run("a", 2).run("b", 3, unseen=50)
    for script in history.transcripts:
        script.lines[-1]["startTime"] = 5
    store(*history.transcripts)
    assert total().cost_usd == history.cost


def test_the_clients_guess_for_a_model_that_it_does_not_know_is_no_cost(store):
    history = History(model="coder").run("a").run("b")
    history.saved["a"].lines[-1]["hasUnknownModelCost"] = True
    for field in ("modelUsage", "model_usage_since_last_result"):
        history.streams[1].lines[-1][field]["coder[1m]"]["costBasis"] = "unknown"
    store(history.saved["a"], history.streams[1])
    assert total().cost_usd is None
    assert total().unpriced_models == ["coder"]


def test_an_admins_price_overrides_the_clients(store, cli):
    history = History().run("a").run("b")
    store(history.saved["a"], history.streams[1])
    cli("price", "set", MODEL, "--input", "14", "--output", "62")
    assert total().cost_usd == 2 * history.cost


def test_an_upgrade_corrects_the_totals_that_the_first_release_stored(shop):
    history = resumed_and_forked(STATING_ITS_OWN)
    reports = [stream.reduced() for stream in history.streams]
    for report in reports:
        report.results = [replace(result, own=None, restarts=None) for result in report.results]
    store_upload(shop, Upload(reports), by=COMMAND_LINE)
    Link.objects.all().delete()
    Session.objects.update(cost_usd=9, cost_outdated=True)
    services.recost_outdated(print)
    assert total().cost_usd == history.cost
    assert not Session.objects.filter(cost_outdated=True).exists()


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(VERSIONS), st.data())
def test_any_mix_of_files_in_any_order_gives_the_true_total(store, version, data):
    history = History(version).run("s0", 2)
    for number in range(1, data.draw(st.integers(2, 5))):
        earlier, new = data.draw(st.sampled_from(sorted(history.saved))), f"s{number}"
        session, parent = data.draw(st.sampled_from([(earlier, None), (new, earlier), (new, None)]))
        # Without its transcript, a fork by these versions is known only by an exact count.
        unseen = 0 if parent and version == RUNNING_ON else data.draw(st.sampled_from([0, 300]))
        history.run(session, data.draw(st.integers(1, 3)), fork_of=parent, unseen=unseen)
    whole = [history.streams, history.result_files, *([history.transcripts] if version != OLD else [])]
    others = st.sampled_from(history.streams + history.result_files + history.transcripts)
    files = data.draw(st.sampled_from(whole)) + data.draw(st.lists(others, max_size=4))
    with transaction.atomic():
        store(*data.draw(st.permutations(files)))
        found = total().cost_usd, total().unpriced_sessions
        transaction.set_rollback(True)
    assert found == (history.cost, 0)
