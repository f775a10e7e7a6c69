import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.errors import OutOfDate, Refused
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import decisions, duplicates
from tests.learnings.signs.backlogs import SECRET, backlog, entry
from tests.support.jobs import run_jobs

HTMX = {"HX-Request": "true"}
ALLOWED = {
    ("pending", "approve"),
    ("pending", "reject"),
    ("approved", "approve"),
    ("approved", "reject"),
    ("applied", "retire"),
}


def test_the_status_rules_hold_for_the_api_and_the_command_alike(team_with, api_as, cli):
    cases = [
        (status, verb)
        for status in ("pending", "approved", "rejected", "applied")
        for verb in ("approve", "reject", "retire")
    ]
    team_with(
        *(entry(f"{way}-{status}-{verb}", status=status) for status, verb in cases for way in ("api", "cli"))
    )
    api = api_as("reviewer")
    for status, verb in cases:
        allowed = (status, verb) in ALLOWED
        assert api.post(f"/repos/app/signs/api-{status}-{verb}/{verb}").status_code == (
            200 if allowed else 422
        )
        cli("signs", verb, "--repo", "app", f"cli-{status}-{verb}", exits=0 if allowed else 1)


def test_a_reviewers_approval_cannot_be_turned_into_a_rejection(team):
    team.approve("one")
    with pytest.raises(Refused, match="Only pending signs"):
        decisions.reject(team["one"], by=team.reviewer)


def test_an_agent_proposes_but_never_decides(team, api_as):
    api = api_as("agent")
    proposed = api.post("/repos/app/signs", {"title": "Use UTC", "problem": "p", "solution": "s"})
    assert (proposed.status_code, proposed.json()["status"]) == (201, "pending")
    for verb in ("approve", "reject", "undo", "retire", "replace"):
        assert api.post(f"/repos/app/signs/use-utc/{verb}").status_code == 403
    assert api.patch("/repos/app/signs/one", {"title": "x"}).status_code == 403
    assert api.post("/repos/app/apply").status_code == 403


def test_an_unknown_id_stops_the_command_before_any_decision(team, cli):
    assert (
        "no sign with the id typo" in cli("signs", "approve", "--repo", "app", "one", "typo", exits=1).refusal
    )
    assert team["one"].status == "pending"


def test_a_view_that_is_out_of_date_overwrites_nothing(team, api_as, client_as):
    seen = team["one"].revision
    team.rewrite(BACKLOG_PATH, "Solution of one.", "Something else.")
    with pytest.raises(OutOfDate):
        decisions.edit(team["one"], {"solution": "Mine."}, by=team.reviewer, seen=seen)
    assert api_as("reviewer").post("/repos/app/signs/one/approve", {"revision": seen}).status_code == 409
    page = (
        client_as("reviewer")
        .post(f"/review/{team['one'].pk}/approve/", {"revision": seen}, headers=HTMX)
        .text
    )
    assert "changed after you opened it" in page
    assert "Something else." in page
    assert team["one"].status == "pending"


def test_an_edit_that_is_out_of_date_keeps_what_was_typed(team, client_as):
    typed = {
        "title": "Mine",
        "problem": "p",
        "solution": "My long text",
        "target": "CLAUDE.md",
        "confidence": "low",
    }
    page = (
        client_as("reviewer")
        .post(f"/review/{team['one'].pk}/edit/", typed | {"revision": 0}, headers=HTMX)
        .text
    )
    assert ("My long text" in page, "Solution of one." in page, team["one"].title) == (
        True,
        True,
        "Title of one",
    )


def test_a_form_that_is_sent_twice_adds_one_sign(team, client_as):
    client = client_as("reviewer")
    words = {"title": "Once", "problem": "p", "solution": "s", "target": "CLAUDE.md", "confidence": "low"}
    body = words | {"repository": "app", "csrfmiddlewaretoken": "from one page"}
    client.post("/review/add/", body)
    assert "was sent already" in client.post("/review/add/", body, follow=True).text
    assert team.repository.signs.filter(title="Once").count() == 1


def test_a_refused_rejection_keeps_its_reason(team, client_as):
    client, one = client_as("reviewer"), team["one"]
    stale = {"reason": "Too vague", "revision": 0, "sign": f"{one.pk}:0"}
    assert 'value="Too vague"' in client.post(f"/review/{one.pk}/reject/", stale, headers=HTMX).text
    page = client.post("/review/bulk/?verdict=reject", stale)
    assert 'value="Too vague"' in page.text
    assert page.context["unticked"] == {team["two"].pk}


def test_undo_works_until_the_decision_is_written(team):
    team.approve("one")
    decisions.undo(team["one"], by=team.reviewer)
    assert team["one"].status == "pending"
    decisions.reject(team["two"], by=team.reviewer)
    team.apply("one")
    for ref in ("one", "two"):
        with pytest.raises(Refused, match="no decision to undo"):
            decisions.undo(team[ref], by=team.reviewer)


def test_the_queue_says_what_is_left_to_do_for_a_decision(team_with, client_as):
    team, client = team_with(entry("one"), write_mode="branch"), client_as("reviewer")
    team.approve("one")
    assert "1 change to write to app" in client.get("/review/").text
    hook = team.remote.hook("pre-receive", "echo 'Frozen today' >&2; exit 1")
    run_jobs()
    assert "Frozen today" in client.get("/review/").text
    hook.unlink()
    team.apply()
    assert "Merge <code>signbook/signs</code>" in client.get("/review/").text


def test_editing_an_approved_sign_returns_it_to_review(team, api_as):
    team.approve("one")
    assert (
        api_as("reviewer").patch("/repos/app/signs/one", {"solution": "New."}).json()["status"] == "pending"
    )


def test_a_reason_with_a_secret_is_refused(team):
    with pytest.raises(Refused, match="secret"):
        decisions.reject(team["one"], by=team.reviewer, reason=f"Leaks {SECRET}")


def test_the_nearest_include_rejected_signs_and_hand_written_rules(team_with, cli):
    entries = [
        entry(
            "new", title="Install packages with pnpm", solution="Use pnpm, since npm writes another lockfile."
        ),
        entry("old", title="Prefer pnpm", solution="npm writes another lockfile.", status="rejected"),
        *(entry(name) for name in ("a", "b", "c")),
    ]
    team = team_with(files={"CLAUDE.md": "- Install packages with pnpm, never npm.\n", **backlog(*entries)})
    best_two = duplicates.nearest(team["new"])[:2]
    assert {near.sign.ref if near.sign else near.rule.path for near in best_two} == {"old", "CLAUDE.md"}
    similar = cli.json("signs", "list", "--repo", "app", "--status", "pending")[0]["similar"]
    assert (similar[0], len(similar)) == ("old", 3)


def test_merging_rejects_the_duplicate_and_moves_its_evidence(team_with):
    team = team_with(entry("one", source={"instances": 2}), entry("two", source={"instances": 3}))
    decisions.merge(team["two"], team["one"], by=team.reviewer)
    assert (team["two"].status, team["two"].reason, team["one"].evidence) == (
        "rejected",
        "Merged into one",
        5,
    )
    with pytest.raises(Refused, match="both would be rejected"):
        decisions.merge(team["one"], team["two"], by=team.reviewer)
    decisions.undo(team["two"], by=team.reviewer)
    assert team["one"].evidence == 2


def test_the_queue_is_ordered_by_evidence_and_can_be_filtered(team_with, client_as):
    team_with(
        entry("low", confidence="low"),
        entry("high", confidence="high"),
        entry("often", source={"instances": 9}),
        entry("done", status="rejected"),
    )
    client = client_as("viewer")

    def listed(query):
        return [sign.ref for sign, *_ in client.get(f"/review/?{query}").context["rows"]]

    assert listed("") == listed("confidence=nonsense") == ["often", "high", "low"]
    assert (listed("confidence=high"), listed("q=often+PROBLEM"), listed("show=rejected")) == (
        ["high"],
        ["often"],
        ["done"],
    )


def test_approve_all_high_leaves_out_what_needs_a_look_or_has_changed(team_with, client_as):
    special = {
        "hidden": {"solution": "Run\u200b it"},
        "foreign": {"target": "/home/dev/app/CLAUDE.md"},
        "changed": {},
        "plain": {},
    }
    team = team_with(
        entry("medium"), *(entry(name, confidence="high", **more) for name, more in special.items())
    )
    client, url = client_as("reviewer"), "/review/bulk/?verdict=approve&confidence=high"
    ready = client.get(url).context["ready"]
    team.rewrite(BACKLOG_PATH, "Solution of changed.", "Other.")
    page = client.post(url, {"sign": [f"{sign.pk}:{sign.revision}" for sign in ready]}, follow=True).text
    assert [ref for ref, status in team.statuses().items() if status == "approved"] == ["plain"]
    assert "changed was left as it is" in page


@pytest.mark.parametrize(("verb", "status"), [("approve", "approved"), ("reject", "rejected")])
def test_the_admin_list_decides_after_showing_the_signs(team, client_as, verb, status):
    client, one = client_as("reviewer"), team["one"]
    page = client.post("/signs/sign/", {"action": verb, "_selected_action": [one.pk]}, follow=True)
    assert ("Solution of one." in page.text, "Solution of two." in page.text) == (True, False)
    client.post(page.redirect_chain[-1][0], {"sign": f"{one.pk}:{one.revision}"})
    assert team.statuses() == {"one": status, "two": "pending"}


def test_a_signs_text_stays_text_in_the_queue(team_with, client_as):
    team_with(entry("one", title="<script>x</script>", solution="<img src=x>\u202e", source={"items": "<b>"}))
    page = client_as("reviewer").get("/review/").text
    assert not any(raw in page for raw in ("<script>x", "<img src=x", "<b>", "\u202e"))
    assert "⟦U+202E⟧" in page


def test_the_queue_makes_the_same_queries_at_any_length(team, client_as):
    client = client_as("reviewer")

    def queries():
        client.get("/review/")
        with CaptureQueriesContext(connection) as captured:
            client.get("/review/")
        return len(captured)

    few = queries()
    team.push(backlog(*(entry(f"sign-{n}") for n in range(80))))
    assert queries() == few


def test_an_instruction_files_page_shows_size_old_signs_and_dead_paths(team_with, client_as):
    notes = "- See `src/here.py` and `src/moved.py`.\n\n"
    notes += "## Signs\n\n### Old one\n**Problem**: p\n**Solution**: s\n"
    team = team_with(files={"CLAUDE.md": "\n" * 200 + notes, "app/src/here.py": ""})
    page = client_as("viewer").get(team.repository.instruction_files.get().get_absolute_url())
    assert [(path, line) for path, line, *_ in page.context["dead_paths"]] == [("src/moved.py", 201)]
    assert all(
        words in page.text for words in ("Over the advice of 200", "Old one", "not written by Signbook")
    )


def test_an_empty_queue_still_points_to_signs_that_were_held_back(team_with, client_as):
    team_with(entry("one", target="nowhere/CLAUDE.md"), write_mode="branch").apply("one")
    page = client_as("viewer").get("/review/").text
    assert ("1 sign held back in app" in page, "Merge <code>" in page) == (True, False)
