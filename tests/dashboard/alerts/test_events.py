from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from claudestep.formats.names import METADATA_BRANCH
from core.accounts.actors import COMMAND_LINE
from core.alerts.models import Channel
from core.errors import Refused
from core.jobs.sweeping import sweep
from core.repos.models import Repository
from core.repos.sync.services import sync_now
from dashboard.budgets.models import Budget
from dashboard.budgets.services import set_budget
from learnings.recorder.formats.schema import Failure
from learnings.recorder.records.recording import record_failure
from learnings.recorder.records.storage import NewFailure
from learnings.signs.review.adding import add_sign
from tests.claudestep.files import metadata, operation, pull_request
from tests.support.jobs import run_jobs
from tests.support.sessions import import_session


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A Wednesday, with a third of the month gone."""

    def set_to(*moment):
        monkeypatch.setattr(timezone, "now", lambda: datetime(*moment, tzinfo=UTC))

    set_to(2026, 3, 11, 8)
    return set_to


@pytest.fixture
def news(receiver):
    """What the webhooks are sent once their next check is due."""

    def check():
        Channel.objects.update(next_check_at=timezone.now())
        receiver.requests.clear()
        sweep()
        run_jobs()
        return [request.json for request in receiver.requests]

    return check


@pytest.fixture
def push_project_files(remote, connect):
    repository = connect(remote)

    def push(**texts):
        remote.push({f"projects/{name}.json": text for name, text in texts.items()}, METADATA_BRANCH)
        sync_now(repository)

    return push


def titles(alerts):
    return [alert["title"] for alert in alerts]


def spend(work, dollars, **place):
    return work(pull_request(1, 1, "merged", [operation(dollars)]), **place)


def test_each_budget_has_its_own_spend_and_projection(work, report, cli):
    spend(work, 10)
    spend(work, 20, project="types")
    spend(work, 40, repo="api")
    cli("budget", "set", "1000")
    cli("budget", "set", "60", "--repo", "app")
    cli("budget", "set", "20", "--project", "types")
    assert [
        (row["name"], row["cost_usd"], row["projected_usd"], row["state"])
        for row in report("budgets")["budgets"]
    ] == [
        ("everything", 70, 210, "on track"),
        ("app", 30, 90, "heading over"),
        ("app/types", 20, 60, "used up"),
    ]
    assert "Name the repository too" in cli("budget", "set", "5", "--project", "tidy", exits=1).refusal


@pytest.mark.parametrize("in_one_commit", [True, False])
def test_a_budget_follows_its_project_through_a_rename(push_project_files, report, in_one_commit):
    pull = pull_request(1, 1, "merged", [operation(50)])
    push_project_files(tidy=metadata(pull))
    set_budget("10", project="tidy", by=COMMAND_LINE)
    if not in_one_commit:
        push_project_files(neat=metadata(pull))
    push_project_files(tidy=None, neat=metadata(pull))
    (row,) = report("budgets")["budgets"]
    assert row["name"] == "app/neat"
    assert row["share"] == 5
    assert row["state"] == "used up"


def test_a_budget_stays_when_only_a_pull_request_moves(push_project_files):
    moving = pull_request(1, 1, "merged", [operation(50)])
    push_project_files(tidy=metadata(moving))
    set_budget("10", project="tidy", by=COMMAND_LINE)
    push_project_files(tidy=metadata(), neat=metadata(moving))
    assert Budget.objects.get().project.name == "tidy"


def test_a_budget_that_measures_nothing_is_not_on_track(push_project_files, report):
    push_project_files(tidy=metadata(), types=metadata(pull_request(2)))
    for project in ("tidy", "types"):
        set_budget("10", project=project, by=COMMAND_LINE)
    push_project_files(tidy=None)
    gone, unknown = report("budgets")["budgets"]
    assert gone["state"] == "project gone"
    assert unknown["state"] == "cost unknown"
    assert unknown["share"] is None


def test_only_admins_set_and_remove_budgets(work, client_as, api_as):
    spend(work, 1)
    admin, add = client_as("admin"), "/budgets/budget/add/"
    assert client_as("reviewer").post(add, {"monthly_usd": "5"}).status_code == 403
    admin.post(add, {"subject": "app/tidy", "monthly_usd": "4"})
    admin.post(add, {"subject": "app/tidy", "monthly_usd": "5"})
    page = f"/budgets/budget/{Budget.objects.get().pk}"
    admin.post(f"{page}/change/", {"monthly_usd": "2"})
    assert "$2.00" in admin.get("/budgets/").text
    assert (
        api_as("admin").post("/budgets", {"repo": "app", "project": "tidy", "monthly_usd": 7.5}).status_code
        == 200
    )
    assert Budget.objects.get().monthly_usd == Decimal("7.5")
    admin.post(f"{page}/delete/", {"post": "yes"})
    assert not Budget.objects.exists()


@pytest.mark.parametrize("amount", ["", "0", "-5", "lots", "NaN", "1e30", "0.001"])
def test_a_budget_must_be_an_amount(db, amount):
    with pytest.raises(Refused, match="amount of dollars"):
        set_budget(amount, by=COMMAND_LINE)


def test_an_agent_that_keeps_running_into_a_guard_alerts_once(remote, connect, add_channel, news):
    add_channel(topics=["cascade"])
    sign = add_sign(
        connect(remote), by=COMMAND_LINE, title="Never force", problem="Loss.", solution="Rebase."
    )
    for stop in range(1, 5):
        sign.hits.create(
            session_key="s1", call=stop, kind="stopped", at=timezone.now(), opens_cascade=stop == 3
        )
    [alert] = news()
    assert "Never force" in alert["lines"]
    assert news() == []


def test_a_budget_alerts_once_at_80_and_once_at_100_percent(work, add_channel, news):
    add_channel(topics=["budget"])
    set_budget("100", by=COMMAND_LINE)
    heard = []
    for dollars in (79.99, 80, 99, 100, 150):
        spend(work, dollars)
        heard.append(titles(news()))
    assert heard == [
        [],
        ["The budget for everything has reached 80%"],
        [],
        ["The budget for everything is used up"],
        [],
    ]


def test_80_percent_does_not_follow_used_up_when_a_cost_falls(work, add_channel, news):
    add_channel(topics=["budget"])
    set_budget("100", by=COMMAND_LINE)
    spend(work, 120)
    assert titles(news()) == ["The budget for everything is used up"]
    spend(work, 90)
    assert news() == []


def test_80_percent_is_not_retried_after_used_up(work, add_channel, news, receiver):
    add_channel(topics=["budget"])
    set_budget("100", by=COMMAND_LINE)
    spend(work, 90)
    receiver.answers.append((503, b""))
    news()
    spend(work, 120)
    assert titles(news()) == ["The budget for everything is used up"]


def test_a_sync_alerts_once_for_each_long_outage(work, add_channel, news):
    work()
    add_channel(topics=["sync"])
    heard = []
    for minutes in (5, 45, 45, 31):
        Repository.objects.update(
            sync_error="No route.", failing_since=timezone.now() - timedelta(minutes=minutes)
        )
        heard.append(len(news()))
    assert heard == [0, 1, 0, 1]


def test_waiting_signs_are_a_weekly_reminder(work, add_channel, news, clock):
    repository = work()
    add_sign(repository, by=COMMAND_LINE, title="Use pnpm", problem="p", solution="s")
    repository.signs.update(created_at=timezone.now())
    add_channel(topics=["signs"])
    heard = []
    for day in (12, 14, 15, 16):
        clock(2026, 3, day, 9)
        heard.append(titles(news()))
    assert heard == [[], ["1 sign to review in app"], [], ["1 sign to review in app"]]


def test_the_digest_comes_on_monday_morning_in_the_time_zone(work, add_channel, news, clock, settings):
    settings.TIME_ZONE = "America/New_York"
    spend(work, 12.5)
    add_channel(topics=["digest"])
    (first,) = news()
    assert first["title"] == "Your agents' week, 2 Mar to 8 Mar"
    assert "Total spend: $12.50." in first["lines"]
    clock(2026, 3, 16, 11, 59)
    assert news() == []
    clock(2026, 3, 16, 12)
    assert titles(news()) == ["Your agents' week, 9 Mar to 15 Mar"]


def test_the_digest_waits_until_its_week_is_added_up(work, add_channel, news):
    repository = spend(work, 0)
    import_session(repository, "its-run", 20, headless=True, run_id="500")
    add_channel(topics=["digest"])
    assert news() == []
    import_session(repository, "this-week", 1, at=timezone.now())
    (digest,) = news()
    assert "Total spend: $20.00." in digest["lines"]


def test_a_channel_hears_everything_of_its_repositories_and_nothing_of_others(
    work, add_channel, news, mailbox, api_as
):
    failure = Failure.model_validate({"type": "test", "context": {"error": "sh: 1: vite: not found"}})
    for name, dollars in (("app", 10), ("vault", 700)):
        repository = spend(work, dollars, repo=name)
        set_budget("5", repo=name, by=COMMAND_LINE)
        add_sign(repository, by=COMMAND_LINE, title=f"About {name}", problem="p", solution="s")
        repository.signs.update(created_at=timezone.now() - timedelta(days=9))
        for _ in range(4):
            record_failure(repository, NewFailure(failure, session="one"), by=COMMAND_LINE)
    set_budget("5", by=COMMAND_LINE)
    Repository.objects.update(sync_error="No route.", failing_since=timezone.now() - timedelta(hours=1))
    add_channel(repositories=["app"])
    add_channel("email", repositories=["vault"])
    add_channel(name="paused", paused=True)

    previews = api_as("admin").get("/channels/webhook/preview").json()
    alerts = news()
    assert [alert["topic"] for alert in alerts] == ["budget", "cascade", "sync", "signs", "digest"]
    assert titles(previews) == titles(alerts)
    told = str([(alert["title"], alert["lines"]) for alert in alerts])
    assert not any(word in told for word in ("vault", "everything", "$7"))
    assert len(mailbox.mails) == 5
    assert news() == []


def test_a_total_that_is_too_low_reads_at_least(work, add_channel, news, cli):
    repository = spend(work, 1)
    import_session(repository, "cut", 8, pull_request=1, finished=False)
    assert "Cost:          at least $9.00" in cli("stats").stdout
    assert cli.json("stats")["lower_bounds"] == 1
    set_budget("10", by=COMMAND_LINE)
    add_channel(topics=["budget", "digest"])
    budget, digest = news()
    assert "March so far: at least $9.00 of $10.00." in budget["lines"]
    assert "Total spend: at least $9.00." in digest["lines"]
    assert "Budget for everything in March: at least 90% of $10.00, over 80%." in digest["lines"]
    assert "at least $9.00" in cli("report", "budgets", "budgets").stdout
    assert "estimated cost at least $8.00" in cli("explain", "cut").stdout


def test_the_digest_of_a_team_without_projects_counts_its_own_merges(timeline, add_channel, news, cli):
    timeline.pull(1, "cart", 5, merged=30)
    timeline.session("a", (9, "cart", 8))
    cli("rebuild-rollups")
    add_channel(topics=["digest"])
    (digest,) = news()
    assert digest["lines"][0] == "Total spend: $8.00."
    assert "Cost per merged change: $8.00. Merged changes: 1." in digest["lines"]
    assert not any(line.startswith(("Merged:", "Sessions:")) for line in digest["lines"])
