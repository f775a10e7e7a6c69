from datetime import date, timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from dashboard.rollups.hits import dearest_patterns
from dashboard.rollups.periods import Period
from dashboard.rollups.services import refresh_now
from dashboard.rollups.sums import Selection
from learnings.agents.models import Failure
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.recorder.models import Pattern
from learnings.recorder.patterns import curation
from tests.learnings.agents.rollouts import Rollout
from tests.learnings.agents.scripts import SONNET, Script

CALL = Decimal("0.0045")
NO_PYTHON = "Exit code 127\nbash: python: command not found"
NO_JQ = "Exit code 127\nbash: jq: command not found"


def failing(script):
    return script.reply().bash("python a.py", NO_PYTHON)


def losses():
    return list(Failure.objects.order_by("position").values_list("cost_usd", "seconds"))


def test_a_failure_costs_the_calls_up_to_its_fix(store):
    store(failing(Script()).bash("ls").bash("python3 a.py").reply())
    assert losses() == [(2 * CALL, 20)]


def test_with_no_fix_it_costs_only_the_next_call(store):
    store(failing(Script()).bash("ls").bash("ls"))
    assert losses() == [(CALL, 10)]


def test_a_call_counts_once_for_the_latest_failure(store):
    store(failing(Script()).mistype_option().bash("python3 a.py"))
    assert losses() == [(2 * CALL, 20), (CALL, 10)]


def test_failures_of_one_message_share_the_calls(store):
    script = Script()
    first, second = (script.ask("Bash", {"command": one}, "msg_1") for one in ("python a.py", "jq . a"))
    store(script.answer(first, NO_PYTHON, failed=True).answer(second, NO_JQ, failed=True).reply())
    assert losses() == [(CALL / 2, 10), (CALL / 2, 10)]


@pytest.mark.parametrize(
    "wait",
    [
        lambda script: script.prompt("Try again"),
        lambda script: setattr(script, "now", script.now + timedelta(hours=1)),
    ],
    ids=["for a prompt", "in a pause"],
)
def test_waiting_is_not_work(store, wait):
    script = failing(Script()).bash("ls")
    wait(script)
    store(script.bash("python3 a.py"))
    assert losses() == [(2 * CALL, 10)]


def test_a_subagent_that_works_meanwhile_is_not_counted(store):
    helper = Script(agent="helper").reply().reply().reply().reply().reply()
    store(failing(Script()).bash("python3 a.py"), helper)
    assert losses() == [(CALL, 10)]


def test_a_stream_with_no_times_has_a_cost(store):
    script = Script(stream=True).bash("python a.py", NO_PYTHON).bash("python3 a.py")
    script.lines[-2]["message"]["usage"]["input_tokens"] = 2000
    store(script)
    assert losses() == [(Decimal("0.0075"), 0)]


def test_times_alone_place_what_the_release_sent(shop):
    report = failing(Script()).bash("ls").bash("python3 a.py").reply().reduced()
    report.messages = [replace(one, thread=None) for one in report.messages]
    report.failures = [replace(one, message="", fix_message="") for one in report.failures]
    store_upload(shop, Upload([report]), by=COMMAND_LINE)
    assert losses() == [(2 * CALL, 20)]


def test_a_codex_failure_costs_its_retry(cli, shop, folder):
    rollout = Rollout().turn().run("python a.py", 127, "bash: python: command not found").run("python3 a.py")
    cli("import", rollout.reply().save(folder), "--repo", "shop")
    assert Failure.objects.get().cost_usd == Decimal("0.005")


def test_a_patterns_cost_follows_a_late_fix_a_price_and_a_merge(shop, store, cli):
    def dearest():
        refresh_now(Repository.objects.all())
        march = Selection([shop.pk], Period(date(2026, 3, 1), date(2026, 3, 31)))
        return [(row.cost_usd, row.failures) for row in dearest_patterns(march, 5)]

    script = failing(Script()).bash("ls")
    store(script, Script("other").mistype_option())
    assert dearest() == [(CALL, 1), (CALL, 1)]
    store(script.bash("python3 a.py"))
    assert dearest() == [(2 * CALL, 1), (CALL, 1)]
    cli("price", "set", SONNET, "--input", "6", "--output", "30")
    target, *others = Pattern.objects.all()
    curation.merge(target, others, by=COMMAND_LINE)
    assert dearest() == [(6 * CALL, 2)]
    assert Pattern.objects.get(pk=target.pk).cost_usd == 6 * CALL
