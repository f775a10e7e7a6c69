import pytest
from django.urls import reverse

from core.accounts.actors import COMMAND_LINE
from learnings.agents.guards.counts import count_hits
from learnings.agents.models import Failure, Session
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.signs.guards.models import Hit
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.client.hook.claude import MISSING
from tests.learnings.agents.scripts import Script

STOPPED = "PreToolUse:Bash hook error: A Signbook guard stopped this command.\n\nfmtx: command not found"


@pytest.fixture
def sign(shop):
    return add_sign(shop, by=COMMAND_LINE, title="Fmt", problem="No fmtx.", solution="Use just.")


@pytest.fixture
def hit(sign, api_as):
    agent = api_as("agent")

    def report(kind, session="s1", call="", **fields):
        body = {"sign": sign.ref, "kind": kind, "session": session, "call": call, "at": 2**32} | fields
        return agent.post("/repos/shop/hook/hits", body).json()["counted"]

    return report


def test_it_adds_up_stops_lifts_and_the_reminded_commands_that_failed(sign, hit, store):
    script = Script("s3")
    failed = script.ask("Bash", {"command": "fmtx"})
    store(script.answer(failed, MISSING, failed=True))
    for session, call in ("s1", "a"), ("s1", "b"), ("s2", "c"):
        hit("stopped", session, call)
    hit("lifted", "s1"), hit("lifted", "s2")
    hit("reminded", "s3", failed), hit("reminded", "s4", "worked")
    summary = count_hits(Hit.objects.all())[sign.pk].summary
    assert summary == "Stopped 3 times in 2 sessions; lifted twice; reminded twice, and 1 of those failed."


def test_a_hit_counts_once_and_one_for_an_unknown_sign_is_dropped(hit):
    assert hit("stopped", call="a")
    assert not hit("stopped", call="a")
    assert not hit("stopped", call="b", sign="gone")
    assert Hit.objects.get().at.year < 2100


def test_a_guards_cascade_is_listed_with_the_others(shop, hit, client_as):
    viewer, cascades = client_as("viewer"), reverse("recorder:cascades")
    hit("stopped", "a-slip", "a")
    hit("stopped", "stubborn", "b", opens_cascade=True)
    assert cascades in viewer.get(reverse("review")).text
    page = viewer.get(cascades).text
    assert "stubborn" in page
    assert "a-slip" not in page
    assert "stubborn" not in viewer.get(cascades, {"repo": "another"}).text
    shop.store(restricted=True)
    assert "stubborn" not in viewer.get(cascades).text


@pytest.mark.parametrize("parts", ["one upload", "the result comes later"])
def test_a_stopped_call_is_neither_a_failure_nor_a_blocked_permission(shop, parts):
    script = Script(stream=True)
    call = script.ask("Bash", {"command": "fmtx src | tail"})
    script.answer(call, STOPPED, failed=True)
    if parts == "the result comes later":
        store_upload(shop, Upload([script.reduced()]), by=COMMAND_LINE)
        script.lines.clear()
    store_upload(shop, Upload([script.result(0.1, denied=[call]).reduced()]), by=COMMAND_LINE)
    counts = Session.objects.get().failure_counts
    assert counts == dict.fromkeys(counts, 0) | {"ignored": 1}
    assert Failure.objects.get().command == ""
    assert not shop.records.exists()
