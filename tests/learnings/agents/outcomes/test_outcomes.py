from datetime import timedelta
from itertools import count

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from core.repos.sync.services import sync_now
from learnings.agents.client.failures.classes import describe
from learnings.agents.live.services import note_loaded
from learnings.agents.models import Outcome
from learnings.agents.outcomes.services import measure, schedule_measuring
from learnings.agents.protocol import SessionReport, Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.recorder.patterns import curation
from learnings.signs.models import Sign
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign
from tests.learnings.agents.client.hook.claude import MISSING
from tests.support.agents import Agent
from tests.support.jobs import run_jobs
from tests.support.repeating import built_once

OTHER = "Exit code 127\nbash: lintx: command not found"


class Team:
    """Runs sessions an hour apart, starting two months ago."""

    def __init__(self, repository, reviewer):
        self.repository, self.reviewer = repository, reviewer
        self.now, self.numbers = timezone.now() - timedelta(days=60), count()

    def work(self, sessions, failing_every=0, *, error=MISSING, had=None, files=(), **hook):
        reports = []
        for position in range(sessions):
            self.now += timedelta(hours=1)
            key, at = f"s{next(self.numbers)}", int(self.now.timestamp())
            fails = failing_every and not position % failing_every
            failures = [
                describe(f"{key}-{n}", "Bash", {"command": "fmtx"}, error, "") for n in (1, 2) if fails
            ]
            reports.append(SessionReport(key, started_at=at, failures=failures))
            if had is not None:
                note_loaded(
                    self.repository, key, signs=had, files=files, from_start=True, by=COMMAND_LINE, **hook
                )
        store_upload(self.repository, Upload(reports), by=COMMAND_LINE)

    def fail_outside_sessions(self, times, **context):
        minutes_ago = (timezone.now() - self.now) / timedelta(minutes=1)
        for _ in range(times):
            Agent(self.repository).fail(MISSING, minutes_ago=minutes_ago, **context)

    def apply(self, title="Fmt", solution="Run `just fmt`.", target="CLAUDE.md", **texts):
        wording = {"title": title, "problem": "No fmtx.", "solution": solution, "target": target}
        sign = add_sign(self.repository, by=self.reviewer, **wording, **texts)
        sign.patterns.set(self.repository.patterns.filter(masked__contains="fmtx"))
        decisions.approve(sign, by=self.reviewer, target=target)
        publish_now(self.repository, by=self.reviewer)
        self.now += timedelta(minutes=1)
        Sign.objects.filter(pk=sign.pk).update(created_at=self.now, applied_at=self.now)
        return Sign.objects.get(pk=sign.pk)


@pytest.fixture
@built_once
def team(make_remote, connect, reviewer):
    remote = make_remote(files={"web/page.ts": "", "scripts/fmt.sh": ""})
    team = Team(connect(remote), reviewer)
    team.remote = remote
    team.work(40, 2)
    return team


def figures(outcome):
    return outcome.state, outcome.before_affected, outcome.before, outcome.since_affected, outcome.since


def proposed(cli):
    return {row["id"]: [one["action"] for one in row["proposals"]] for row in cli.json("outcomes")}


def test_sessions_count_once_and_those_without_the_sign_are_left_out(team, client_as, api_as, cli):
    sign = team.apply()
    sign.hits.create(session_key="s1", kind="stopped", at=team.now)
    team.work(12, 1, had=[])
    team.work(20, 10, had=[sign.ref])
    assert figures(measure(sign)) == ("collecting", 15, 30, 2, 20)
    team.work(40)
    outcome = measure(sign)
    assert (*figures(outcome), outcome.left_out) == ("seen less often", 15, 30, 2, 50, 12)
    assert sum(affected for number, affected, *_ in outcome.bars if number >= 0) == 2
    for url in ("/outcomes/", sign.get_absolute_url()):
        page = client_as("viewer").get(url).text
        assert "Seen in 15 of 30 sessions before and 2 of 50 since." in page
        assert "<canvas" in page
        assert "Stopped once in 1 session." in page
    assert api_as("viewer").get("/outcomes").json()["items"][0]["hits"]["stopped"] == 1
    assert proposed(cli) == {"fmt": []}  # Silence retires nothing.


def test_sessions_that_may_still_be_running_are_not_judged(team):
    sign = team.apply()
    team.work(49)
    team.now = timezone.now() - timedelta(minutes=70)
    team.work(1)
    assert figures(measure(sign)) == ("collecting", 15, 30, 0, 50)


def test_a_failure_that_goes_on_asks_for_rewording_and_dead_paths_for_retiring(team, cli):
    team.apply(solution="Run `scripts/fmt.sh`.")
    team.work(50, 2)
    assert proposed(cli) == {"fmt": ["reword", "guard"]}
    cli("signs", "guard", "--repo", "app", "fmt", "--command", "fmtx", "--mode", "block")
    assert proposed(cli) == {"fmt": ["reword"]}
    team.remote.push({"scripts/fmt.sh": None})
    sync_now(team.repository)
    assert proposed(cli) == {"fmt": ["retire"]}
    assert Sign.objects.get().status == "applied"


def test_a_sign_that_no_session_loads(team, cli):
    sign = team.apply(target="web/CLAUDE.md")
    team.work(9, had=[])
    assert measure(sign).state == "collecting"
    team.work(1, had=[])
    assert (measure(sign).state, proposed(cli)) == ("never loaded", {"fmt": ["move"]})


def test_a_block_without_a_marker_is_had_with_its_file(team):
    sign = team.apply()
    lines = team.remote.read("CLAUDE.md").splitlines(keepends=True)
    team.remote.push({"CLAUDE.md": "".join(line for line in lines if "signbook:" not in line)})
    sync_now(team.repository)
    team.work(10, had=[], files=["CLAUDE.md"])
    sign.refresh_from_db()
    assert figures(measure(sign)) == ("collecting", 15, 30, 0, 10)


def test_without_the_day_it_was_applied_there_is_no_baseline(team):
    sign = team.apply()
    sign.applied_at = None
    team.work(5, 5)
    assert figures(measure(sign)) == ("no baseline", 0, 0, 1, 5)


def test_its_patterns_are_fixed_when_it_is_applied_but_follow_a_merge(team, reviewer):
    sign = team.apply()
    schedule_measuring()
    run_jobs()
    assert Outcome.objects.get().before_affected == 15
    team.work(10, 2, error=OTHER)
    own, other = team.repository.patterns.order_by("pk")
    sign.patterns.add(other)
    assert measure(sign).since_affected == 0
    curation.merge(other, [own], by=reviewer)
    assert figures(measure(sign)) == ("collecting", 15, 30, 5, 10)


def test_a_sign_is_offered_only_to_a_visible_repository_that_has_none(
    team, shop, reviewer, client_as, api_as
):
    sign = team.apply()
    Team(shop, reviewer).work(2, 1)
    client = api_as("viewer")

    def offers():
        return client.get("/outcomes").json()["items"][0]["proposals"]

    [offer] = offers()
    assert (offer["action"], offer["repository"]) == ("offer", "shop")
    Repository.objects.filter(name="shop").update(restricted=True)
    assert offers() == []
    Repository.objects.update(restricted=False)
    url = f"/patterns/{offer['pattern_id']}/adopt/{sign.pk}/"
    assert url in client_as("reviewer").get("/outcomes/").text
    client_as("reviewer").post(url)
    assert (shop.signs.get().status, offers()) == ("pending", [])


def test_the_page_makes_no_more_queries_for_more_signs(team, client_as):
    client, made = client_as("reviewer"), []
    for title in ("One", "Two"):
        measure(team.apply(title))
        with CaptureQueriesContext(connection) as queries:
            assert title in client.get("/outcomes/").text
        made.append(len(queries))
    assert made[0] == made[1]


def test_failures_without_a_session_are_not_reported_as_clean_sessions(remote, connect, reviewer, client_as):
    team = Team(connect(remote), reviewer)
    team.work(40)
    team.fail_outside_sessions(4)
    sign = team.apply()
    team.work(5)
    team.fail_outside_sessions(2, session_id="never imported")
    assert measure(sign).state == "not measurable"
    page = client_as("viewer").get("/outcomes/").text
    assert "Recorded 4 times before and 2 since, in no known session." in page
    assert "Seen in 0 of" not in page


def test_a_drop_is_claimed_only_if_failures_without_a_session_cannot_explain_it(team, cli):
    sign = team.apply()
    team.work(25)
    team.fail_outside_sessions(2)
    middle = team.now
    team.work(30)
    team.fail_outside_sessions(25)  # After the sample.
    [row] = cli.json("outcomes")
    assert row["state"] == "seen less often"
    assert row["summary"].endswith("Also recorded 0 times before and 2 since, in no known session.")
    team.now = middle
    team.fail_outside_sessions(20)
    assert measure(sign).state == "not measurable"


def test_a_clock_that_was_ahead_postpones_no_measurement(team):
    measure(team.apply())
    Outcome.objects.update(due_at=timezone.now() + timedelta(days=365), before=0)
    schedule_measuring()
    run_jobs()
    assert Outcome.objects.get().before == 30


def test_a_bullet_is_measured_by_its_marker_or_with_an_old_hook_by_its_file(team):
    team.repository.store(sign_style="line")
    sign = team.apply()
    team.work(2, had=[sign.ref], files=["CLAUDE.md"], sees_bullets=True)
    team.work(3, had=[], files=["CLAUDE.md"], sees_bullets=True)
    team.work(4, had=[], files=["CLAUDE.md"])
    outcome = measure(sign)
    assert outcome.since == 6
    assert outcome.left_out == 3


def test_a_correction_is_measured_in_the_sessions_that_loaded_its_file(team, cli):
    team.remote.push({"CLAUDE.md": "- Format with `fmtx`.\n"})
    sync_now(team.repository)
    sign = team.apply(old_text="- Format with `fmtx`.", new_text="- Format with `just fmt`.")
    team.work(3, 1, had=[], files=[])
    team.work(50, had=[], files=["CLAUDE.md"])
    assert figures(measure(sign)) == ("seen less often", 15, 30, 0, 50)
    assert [row["tokens"] for row in cli.json("outcomes")] == [1]
