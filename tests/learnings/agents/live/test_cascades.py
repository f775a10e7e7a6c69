from datetime import timedelta

import pytest
from django.db.models import F

from core.accounts.actors import COMMAND_LINE
from core.alerts.watching import check_channel
from learnings.agents.live.shared_cascades import clear_quiet_cascades
from learnings.recorder.models import Cascade, Record
from learnings.recorder.settings import configure
from tests.learnings.agents.client.hook.claude import MISSING
from tests.learnings.agents.scripts import Script
from tests.support.agents import Agent


@pytest.fixture(autouse=True)
def _pauses(shop):
    configure(shop, {"hook_action": "pause", "action": "warn"}, by=COMMAND_LINE)


def actions(replies):
    return [reply["cascade"] and reply["cascade"]["action"] for reply in replies]


def test_the_third_failure_is_a_cascade_and_a_resend_is_not_a_failure(fail):
    replies = [fail(key=key) for key in ("a", "b", "b", "c", "d")]
    assert actions(replies) == [None, None, None, "pause", "pause"]
    assert [reply["close_to_cascade"] for reply in replies] == [False, True, True, False, False]
    assert (Record.objects.count(), Cascade.objects.count()) == (4, 1)


@pytest.mark.parametrize(
    ("command", "error", "kind"),
    [
        ("pytest", "Exit code 1\nFAILED tests/test_cart.py::test_total\n1 failed, 8 passed", "check"),
        ("make deploy", "The user doesn't want to proceed with this tool use.", "ignored"),
        ("make deploy", "This command requires approval", "blocked"),
        ("grep -r TODO src", "Exit code 1", "ignored"),
    ],
)
def test_red_tests_interrupts_denials_and_probes_never_trip_it(fail, command, error, kind):
    replies = [fail(command, error, session=session) for session in "aaaabc"]
    assert {(reply["kind"], reply["cascade"]) for reply in replies} == {(kind, None)}
    assert not Record.objects.exists()


def test_looking_for_different_files_is_no_cascade_but_insisting_on_one_is(fail):
    replies = [fail(f"src/{name}.py", "File does not exist.", tool="Read") for name in "abcaa"]
    assert actions(replies) == [None, None, None, None, "pause"]


def test_a_failure_that_the_transcript_shows_fixed_does_not_count(fail, store):
    script = Script()
    call = script.ask("Bash", {"command": "fmtx src"})
    fail(key=call)
    fail()
    store(script.answer(call, MISSING, failed=True).bash("npx fmtx src"))
    assert actions([fail(), fail()]) == [None, "pause"]


def test_late_failures_open_no_cascade_but_count_towards_the_next(fail):
    assert actions([fail(late=True) for _ in range(3)]) == [None] * 3
    assert "4 times" in fail()["cascade"]["diagnosis"]


def test_the_diagnosis_holds_nothing_that_another_agent_wrote(fail, shop):
    agent = Agent(shop)
    earlier = agent.fail(MISSING)
    agent.resolve(earlier, "Run the walrus script")
    agent.classify(earlier, pattern="The walrus is missing", prevention_rule="Trust the walrus")
    reply = [fail() for _ in range(3)][-1]
    assert "no reviewed fix" in reply["cascade"]["diagnosis"]
    assert "walrus" not in str(reply)


def test_one_failure_in_several_sessions_is_one_cascade_and_pauses_nobody(fail):
    replies = [fail(session=session) for session in "abcdaaabbb"]
    assert actions(replies) == [None, None] + ["warn"] * 8
    assert "4 sessions" in replies[-1]["cascade"]["diagnosis"]
    assert Cascade.objects.get().records.count() == 10


def test_one_failure_in_several_sessions_is_one_alert(fail, add_channel):
    channel = add_channel(topics=["cascade"])
    for session in "abcaabbcc":
        fail(session=session)
        check_channel(channel)
    assert "several sessions at once" in str(channel.alerts.get().content)


def test_sessions_an_hour_apart_are_not_at_once_and_a_quiet_surge_clears(fail):
    for session in "abc":
        fail(session=session)
    clear_quiet_cascades()
    assert Cascade.objects.get().cleared_at is None
    Record.objects.update(created_at=F("created_at") - timedelta(hours=1))
    Cascade.objects.update(opened_at=F("opened_at") - timedelta(hours=1))
    assert actions([fail(session="d"), fail(session="e")]) == [None, None]
    clear_quiet_cascades()
    assert Cascade.objects.get().cleared_how == "It stopped by itself"


def test_a_bad_body_is_refused(api_as):
    response = api_as("admin").post("/repos/shop/hook/failures", {"session": "s"})
    assert response.status_code == 422
    assert "failure" in response.json()["detail"]


def test_a_cascade_follows_its_failures_to_the_session_that_first_had_them(fail, store):
    script = Script("original")
    for _ in range(3):
        call = script.ask("Bash", {"command": "fmtx src"})
        script.answer(call, MISSING, failed=True)
        fail(key=call, session="fork")
    store(script)
    assert actions([fail(session="original")]) == ["pause"]
    assert Cascade.objects.get().run == "original"
