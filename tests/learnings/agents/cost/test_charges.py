import copy
from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import AuditEvent
from core.repos.models import Repository
from learnings.agents.client.importer.importer import uploads
from learnings.agents.models import Price, Session
from learnings.agents.sessions import queries
from learnings.agents.sessions.uploads import store_upload
from learnings.recorder.models import Record
from tests.learnings.agents.scripts import SONNET, START, Script
from tests.support.jobs import run_jobs

REPLY = Decimal("0.0045")


def totals():
    return queries.totals(Session.objects.all())


def cost_by(grouping):
    return {row.name: row.cost_usd for row in queries.cost_rows(Session.objects.all(), grouping)}


def resumed(script, session):
    """Claude Code starts a resumed session with copies of the old one's lines."""
    later = copy.deepcopy(script)
    later.session = session
    for line in later.lines:
        line["sessionId"] = session
    return later


def test_a_message_counts_once_with_its_largest_output(store):
    store(Script().reply("m", output=3, stop=None).reply("m", output=100).reply("m", output=7, stop=None))
    assert (totals().cost_usd, totals().tokens["output"], totals().lower_bound_sessions) == (REPLY, 100, 0)


def test_a_message_with_no_stop_reason_is_a_lower_bound(store):
    store(Script().reply(stop=None))
    assert totals().lower_bound_sessions == 1


def test_synthetic_messages_are_skipped(store):
    store(Script().reply().reply(model="<synthetic>"))
    assert cost_by("model") == {SONNET: REPLY}


def test_subagents_belong_to_their_parent_and_count_once(store):
    helper = Script(agent="a1").reply("shared").reply()
    parent = Script().reply()
    for line in (helper.lines[0], Script(agent="a2").reply().lines[0]):
        parent.add("progress", data={"type": "agent_progress", "agentId": line["agentId"], "message": line})
    store(
        helper, parent.add("user", toolUseResult={"totalTokens": 99_999, "usage": {"input_tokens": 99_999}})
    )
    assert (totals().sessions, totals().cost_usd) == (1, 4 * REPLY)


def test_each_message_is_priced_in_its_own_tier(store):
    store(
        Script().reply(input=150_000, output=0).reply(input=150_000, output=0).reply(input=250_000, output=0)
    )
    assert totals().cost_usd == Decimal("0.45") * 2 + Decimal("1.50")


def test_an_hours_cache_an_advisor_and_fast_mode_cost_more(store):
    cached = {"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    advice = [
        {"type": "message", "input_tokens": 5},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 2000},
    ]
    script = Script().reply("m", input=0, output=0, iterations=advice, **cached)
    store(script.reply(model="claude-opus-4-8", output=0, speed="fast"))
    assert cost_by("model") == {
        SONNET: Decimal("0.0135"),
        "claude-opus-4-5": Decimal("0.01"),
        "claude-opus-4-8-fast": Decimal("0.01"),
    }


def test_a_region_and_an_attempt_before_a_fallback_cost_more(store):
    attempts = [
        {"type": "message", "model": "claude-opus-4-5", "input_tokens": 2000},
        {"type": "fallback_message", "model": SONNET, "input_tokens": 1000, "output_tokens": 100},
    ]
    store(Script("us").reply(inference_geo="us"), Script("fell back").reply(iterations=attempts))
    assert Session.objects.get(key="us").cost_usd == REPLY * Decimal("1.1")
    assert Session.objects.get(key="fell back").cost_usd == REPLY + Decimal("0.01")


def behind_a_gateway(session, *sizes):
    script = Script(session)
    for size in sizes:
        script.prompt("Go on").reply("same", input=size, output=0, stop=None).reply(
            "same", input=size, output=0
        )
    return script


def test_replies_that_a_gateway_gives_one_id_each_count_once(store):
    first = behind_a_gateway("first", 1000, 2000, 3000)
    store(behind_a_gateway("first", 1000), first, resumed(first, "fork"), first)
    store(
        behind_a_gateway("alike", 1000, 2000),
        behind_a_gateway("short", 4000),
        behind_a_gateway("brief", 5000),
    )
    assert totals().tokens["input"] == 6000 + 3000 + 4000 + 5000


def test_a_reply_whose_input_grows_as_it_searches_is_one_message(store):
    store(Script().reply("m", input=500, stop=None).reply("m"))
    assert totals().cost_usd == REPLY


def test_a_replayed_message_belongs_to_its_earliest_session(store):
    first = Script("z-first").mistype_option()
    store(resumed(first, "a-second").reply(), first)
    stored = {session.key: (session.cost_usd, session.failures_real) for session in Session.objects.all()}
    assert stored == {"z-first": (2 * REPLY, 1), "a-second": (REPLY, 0)}
    assert Record.objects.get().session == "z-first"


def test_repositories_do_not_take_each_others_messages(store):
    other = Repository.objects.create(name="other", url="/other")
    store(Script("a").reply("m"))
    store(Script("b").reply("m"), into=other)
    assert [session.cost_usd for session in Session.objects.all()] == [REPLY, REPLY]


def test_a_result_line_stands_instead_of_the_runs_messages(store):
    store(Script(stream=True).reply(stop=None).result(0.25))
    assert (totals().cost_usd, totals().tokens["input"], totals().lower_bound_sessions) == (
        Decimal("0.25"),
        5000,
        0,
    )


def test_results_of_one_process_are_cumulative(store):
    store(
        Script(stream=True).reply().result(0.25).init().reply().result(0.40, input=8000, output=700).reply()
    )
    assert totals().cost_usd == Decimal("0.40") + REPLY


@pytest.mark.parametrize("second_input", [2000, 5500])
def test_a_resumed_run_adds_to_the_first(store, second_input):
    script = Script(stream=True).reply().result(0.25)
    store(script.init().reply(input=second_input).result(0.30, input=second_input))
    assert totals().cost_usd == Decimal("0.55")


def test_a_crashed_run_is_priced_from_its_messages(store):
    store(Script(stream=True).reply().result(0, input=0, output=0, subtype="error_during_execution"))
    assert (totals().cost_usd, Session.objects.get().outcome) == (REPLY, "error_during_execution")


def test_success_with_an_error_flag_is_no_success(store):
    store(Script(stream=True).result(0.1, is_error=True))
    assert Session.objects.get().outcome == "error"


def test_a_runs_total_is_kept_where_its_models_do_not_add_up(store):
    store(Script("a", stream=True).result(0.25, total_cost_usd=0.3))
    store(Script("b", stream=True).result(0.5, modelUsage=None, usage={"input_tokens": 10}))
    assert cost_by("model") == {SONNET: Decimal("0.75"), "unknown": Decimal("0.05")}


def test_a_run_known_from_its_stream_its_result_and_its_transcript_counts_once(store):
    stream = Script(stream=True).reply("m1").reply("m2").result(0.25)
    alone = Script(stream=True)
    alone.lines = stream.lines[-1:]
    store(alone, Script().reply("m1").reply("of a subagent").reply("m2").reply("next day"), stream)
    assert totals().cost_usd == Decimal("0.25") + REPLY


def test_cost_is_split_by_local_day_and_by_branch(store, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    script = Script(start=START.replace(hour=18, minute=29, second=50)).reply()
    script.branch = "cart"
    store(script.reply().reply())
    assert cost_by("day") == {date(2026, 3, 2): REPLY, date(2026, 3, 3): 2 * REPLY}
    assert cost_by("branch") == {"main": REPLY, "cart": 2 * REPLY}


def test_a_session_is_linked_to_the_pull_request_that_its_transcript_or_branch_tells(store):
    url = "https://git.example.com/team/shop/pull/8\n"
    store(
        Script("same branch", branch="cart").reply(),
        Script("stated", branch="cart").add("pr-link", prNumber=7, prRepository="team/shop"),
        Script("created").bash("gh pr create --fill", output=url),
        Script("on main").reply(),
        Script("named", branch="claude/pr-9-20260302").reply(),
        Script("elsewhere").add("pr-link", prNumber=10, prRepository="team/docs"),
    )
    linked = dict(Session.objects.exclude(pull_request=None).values_list("key", "pull_request"))
    assert linked == {"same branch": 7, "stated": 7, "created": 8, "named": 9}


def test_an_unknown_model_is_unpriced_until_an_admin_sets_a_price(store, api_as):
    store(Script().reply(model="team/coder", cache_read_input_tokens=10_000))
    assert (totals().cost_usd, totals().unpriced_models) == (None, ["team/coder"])
    price, admin = {"model": "team/coder", "input": 1, "output": 10}, api_as("admin")
    assert api_as("reviewer").post("/prices", price).status_code == 403
    assert admin.post("/prices", price | {"input": -1}).status_code == 422
    assert admin.post("/prices", price).status_code == 202
    run_jobs()
    assert (totals().cost_usd, totals().unpriced_models) == (Decimal("0.003"), [])
    assert admin.delete("/prices?model=team/coder").status_code == 202
    run_jobs()
    assert totals().cost_usd is None


def test_a_price_can_be_set_on_its_page_or_by_command(store, client_as, cli):
    store(Script().reply(model="coder"))
    client_as("admin").post("/agents/price/add/", {"model": "coder", "input": "1", "output": "10"})
    run_jobs()
    assert totals().cost_usd == Decimal("0.002")
    said = cli("price", "set", "coder", "--input", "2", "--output", "10")
    assert "cache read $0.2 (assumed)" in said.stdout
    assert "--cache-read" in said.stderr
    assert totals().cost_usd == Decimal("0.003")
    assert cli.json("price", "list")[0]["input"] == 2


def parts():
    first = Script("first").reply("m", output=1, stop=None).mistype_option().reply("m")
    early = copy.deepcopy(first)
    del early.lines[3:]
    run = Script("run", stream=True).bash("deploy", "Not on Fridays")
    unfinished = copy.deepcopy(run)
    run.result(0.25, denied=[run.lines[-1]["message"]["content"][0]["tool_use_id"]])
    helper = Script("first", agent="a1", start=START + timedelta(minutes=5)).reply()
    later = resumed(first, "second")
    later.now += timedelta(hours=1)
    return [first, early, run, unfinished, helper, later.reply()]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations([*range(6), 0, 2]), st.sampled_from([300, 10**6]))
def test_importing_again_in_any_order_and_in_any_parts_changes_no_total(shop, order, upload_bytes):
    scripts = parts()
    with transaction.atomic():
        for upload in uploads([scripts[number].reduced() for number in order], upload_bytes):
            store_upload(shop, upload, by=COMMAND_LINE)
        stored = {session.key: session.cost_usd for session in Session.objects.all()}
        assert stored == {"first": 4 * REPLY, "second": REPLY, "run": Decimal("0.25")}
        assert totals().failures == {"real": 1, "check": 0, "blocked": 1, "ignored": 0, "unflagged": 0}
        assert [record.resolution["success"] for record in Record.objects.all()] == [True]
        transaction.set_rollback(True)


def test_a_price_is_audited_once_and_alike_on_its_page(store, client_as):
    store(Script().reply(model="coder"))
    admin = client_as("admin")
    admin.post("/agents/price/add/", {"model": "coder", "input": "1", "output": "10"})
    page = f"/agents/price/{Price.objects.get().pk}"
    admin.post(f"{page}/change/", {"model": "coder", "input": "2", "output": "10"})
    run_jobs()
    assert totals().cost_usd == Decimal("0.003")
    admin.post(f"{page}/delete/", {"post": "yes"})
    run_jobs()
    assert totals().cost_usd is None
    trail = AuditEvent.objects.filter(subject="coder").order_by("pk").values_list("action", flat=True)
    assert list(trail) == ["model price set", "model price set", "model price deleted"]
