import pytest
from django.urls import reverse

from core.accounts.actors import COMMAND_LINE, Actor
from core.accounts.models import Role
from core.errors import Refused
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from core.repos.tokens.services import issue_token
from learnings.agents.client.address import Address
from learnings.agents.client.importer.destinations import Server
from learnings.agents.client.server import Client
from learnings.agents.drafts.proposals import known_of, take_proposal
from learnings.agents.drafts.services import draft_signs
from learnings.agents.protocol import SignProposal
from learnings.agents.sessions.local_import import Database
from learnings.recorder.models import Pattern
from learnings.signs.models import Proposal, Sign
from learnings.signs.review import adding, decisions
from tests.learnings.agents.scripts import TOKEN, Script

UV = {"title": "Use uv, not pip", "problem": "pip skips the lock file.", "solution": "Run `uv add`."}
REWORDED = {
    "title": "Install dependencies with uv",
    "problem": "The lock file goes stale.",
    "solution": "Use `uv add` instead of `pip install`.",
}
OPPOSITE = {
    "title": "Use pip, not uv",
    "problem": "uv skips the lock file.",
    "solution": "Run `pip install`.",
}
FAR = {
    "title": "Keep the lock current",
    "problem": "It goes stale.",
    "solution": "Only `uv` may touch the venv.",
}


@pytest.fixture
def send(shop):
    def as_sender(sender, wording, sessions="", into=shop, **more):
        proposal = SignProposal(**wording, sessions=list(sessions), **more)
        return take_proposal(into, proposal, by=Actor(sender, Role.AGENT))

    return as_sender


@pytest.mark.parametrize("way", ["database", "server"])
def test_sending_again_makes_no_twin_and_counts_no_session_twice(transactional_db, shop, request, way):
    destination = Database()
    if way == "server":
        _, secret = issue_token("ana", Role.AGENT, by=COMMAND_LINE, repositories=[shop])
        destination = Server(Client.of(Address(request.getfixturevalue("live_server").url, secret)))
    first = destination.propose("shop", SignProposal(**UV, sessions=["a", "b"]))
    assert (first.outcome, first.status) == ("created", "pending")
    again = destination.propose("shop", SignProposal(**UV, sessions=["b", "c"]))
    assert (again.outcome, again.id, again.people, again.sessions) == ("joined", first.id, 1, 3)
    assert [sign.id for sign in destination.known("shop").signs] == [first.id]
    with pytest.raises(Refused, match="A sign needs a solution"):
        destination.propose("shop", SignProposal(**UV | {"solution": " "}))


def test_two_people_are_put_together_and_both_are_counted(send, client_as, cli):
    send("ana", UV, "ab", worded_by="claude")
    assert send("ben", REWORDED, "bcd", quote="no, <b>uv</b>", ignored_rule="- Use uv").outcome == "joined"
    sign = Sign.objects.get()
    assert sign.title == UV["title"]
    page = client_as("reviewer").get(sign.get_absolute_url()).text
    assert page.count("said by 2 people in 4 sessions") == 2  # In the list, and above the sign.
    assert "with signbook reflect, worded by claude" in page
    assert REWORDED["title"] in page
    assert "no, &lt;b&gt;uv&lt;/b&gt;" in page
    assert "- Use uv" in page
    [listed] = cli.json("signs", "list")
    assert (listed["sessions"], listed["said_by"]) == (4, 2)
    assert "said by 2 people in 4 sessions" in cli("signs", "show", "--repo", "shop", sign.ref).stdout


def test_the_sender_may_name_the_same_sign_but_not_an_opposite_or_unrelated_one(send):
    ref = send("ana", UV).id
    unrelated = {"title": "Freeze the clock", "problem": "Midnight.", "solution": "Use UTC."}
    assert send("ben", FAR, same_as=ref).outcome == "joined"
    assert send("ben", OPPOSITE, same_as=ref).outcome == "created"
    assert send("ben", unrelated, same_as=ref).outcome == "created"


def test_a_rejected_lesson_does_not_return_and_nothing_of_it_is_kept(send, reviewer):
    send("ana", UV)
    decisions.reject(Sign.objects.get(), by=reviewer, reason="We are leaving uv")
    answer = send("ben", REWORDED, "a", quote="use uv")
    assert (answer.outcome, answer.status, answer.reason) == ("decided", "rejected", "We are leaving uv")
    assert Proposal.objects.get().sender == "ana"
    assert send("ben", OPPOSITE).outcome == "created"


def test_a_reviewers_edit_stays_and_the_first_wording_still_finds_the_sign(send, reviewer):
    send("ana", UV, "a")
    sign = Sign.objects.get()
    decisions.edit(sign, FAR, by=reviewer)
    assert send("ana", UV, "a").outcome == "joined"
    assert send("ben", REWORDED, "b").people == 2
    decisions.approve(sign, by=reviewer, seen=sign.revision)
    assert sign.title == FAR["title"]


def test_a_merge_adds_up_people_and_sessions_and_its_undoing_takes_them_back(send, reviewer):
    kept = Sign.objects.get(ref=send("ana", UV, "ab").id)
    duplicate = Sign.objects.get(ref=send("ben", FAR, "bc").id)
    decisions.merge(duplicate, kept, by=reviewer)
    answer = send("cy", FAR, "d")
    assert (answer.outcome, answer.id, answer.people, answer.sessions) == ("joined", kept.ref, 3, 4)
    assert Sign.objects.get(pk=kept.pk).evidence == 4
    decisions.undo(duplicate, by=reviewer)
    assert list(Sign.objects.values_list("said_by", "said_in", "evidence")) == [(1, 2, 2), (2, 3, 3)]


def test_a_sign_from_elsewhere_is_joined_too(shop, send, reviewer):
    sign = adding.add_sign(shop, by=reviewer, evidence=5, **UV)
    assert send("ana", REWORDED, "ab").id == sign.ref
    assert Sign.objects.get().evidence == 7


def test_only_a_decision_on_that_one_sign_approves_a_proposal(remote, connect, send, reviewer):
    repository = connect(remote, trust_file_approvals=True)
    send("ana", UV, "abcdef", into=repository, confidence="high")
    draft_signs(repository, "low", auto_approve=True, by=reviewer)
    sign = Sign.objects.get()
    assert "only on its own" in decisions.decide_all([(sign, None)], "approve", by=reviewer).left[0][1]
    assert not publish_now(repository, by=reviewer, dry_run=True).diffs
    assert Sign.objects.get().status == "pending"
    decisions.approve(sign, by=reviewer)
    written = "\n".join(map(str, publish_now(repository, by=reviewer, dry_run=True).diffs))
    assert UV["title"] in written


def test_a_copy_of_an_unreviewed_proposal_is_not_approved_in_bulk_either(send, reviewer):
    send("ana", UV)
    other = Repository.objects.create(name="other", url="https://git.example.com/other.git")
    copy = adding.copy_sign(Sign.objects.get(), other, by=reviewer)
    assert decisions.decide_all([(copy, None)], "approve", by=reviewer).done == []


def test_a_draft_that_a_proposal_joined_is_no_longer_approved_by_an_import(shop, store, send, reviewer):
    store(Script("a").mistype_option(), Script("b").mistype_option())
    draft_signs(shop, "medium", by=reviewer)
    sign = Sign.objects.get(confidence="high")
    send("ana", {"title": sign.title, "problem": "It fails.", "solution": sign.solution}, "z")
    assert draft_signs(shop, "medium", auto_approve=True, by=reviewer).approved == 0
    assert Sign.objects.get().said_by == 1


def test_secrets_and_session_ids_are_not_stored(shop, api_as):
    fields = ("title", "problem", "solution", "quote", "ignored_rule", "worded_by", "command", "error")
    body = dict.fromkeys(fields, f"Use {TOKEN} \0") | {"sessions": ["session-one"]}
    assert api_as("agent").post("/repos/shop/proposals", body).json()["outcome"] == "created"
    stored = str([*Sign.objects.values(), *Proposal.objects.values()])
    assert TOKEN not in stored
    assert "session-one" not in stored


def test_a_token_reaches_only_its_repositories_and_a_viewer_proposes_nothing(shop, api_as):
    other = Repository.objects.create(name="other", url="https://git.example.com/other.git")
    narrowed = api_as("agent", [other])
    assert narrowed.get("/repos/shop/known").status_code == 404
    assert narrowed.post("/repos/shop/proposals", UV).status_code == 404
    assert api_as("viewer").post("/repos/shop/proposals", UV).status_code == 403


def test_the_model_is_told_of_rules_decisions_and_failures_that_have_no_sign(
    make_remote, connect, store, send, reviewer
):
    repository = connect(make_remote(files={"CLAUDE.md": "Sign your commits.\n"}))
    send("ana", UV, into=repository)
    decisions.reject(Sign.objects.get(), by=reviewer, reason="No")
    error = "Exit code 1\nerror: no such table: users"
    store(*(Script(name).mistype_option().bash("./seed.sh", error) for name in "ab"), into=repository)
    store(Script("c").bash("make docs", "Exit code 1\nerror: permission denied"), into=repository)
    draft_signs(repository, "medium", by=reviewer)
    known = known_of(repository)
    assert [(sign.status, sign.reason) for sign in known.signs] == [("pending", ""), ("rejected", "No")]
    assert [(rule.path, rule.text) for rule in known.rules] == [("CLAUDE.md", "Sign your commits.")]
    assert [(failure.error, failure.sessions) for failure in known.failures] == [(error, ["a", "b"])]
    Pattern.objects.update(muted=True)
    assert known_of(repository).failures == []


def test_the_empty_queue_points_to_reflect(shop, client_as):
    assert "<code>signbook reflect</code>" in client_as("reviewer").get(reverse("review")).text
