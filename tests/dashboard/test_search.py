import pytest
from django.utils import timezone
from playwright.sync_api import expect

from core.accounts.actors import COMMAND_LINE, Actor
from core.repos.models import Repository
from dashboard.contents import contents_for
from learnings.agents.models import Session
from learnings.recorder.models import Pattern


@pytest.fixture
def shop(db):
    now = timezone.now()
    repository = Repository.objects.create(name="cart-shop")
    repository.projects.create(name="cart-rewrite")
    repository.signs.create(ref="one", title="Empty the <b>cart</b> first")
    Pattern.objects.create(
        repository=repository, masked="no cart", occurrences=1, first_seen=now, last_seen=now
    )
    Session.objects.create(repository=repository, key="s1", branch="fix-cart", started_at=now, ended_at=now)
    return repository


def test_one_search_finds_every_kind_and_each_result_opens(shop, api_as, client_as):
    found = api_as("viewer").get("/search?q=CART").json()
    assert [one["kind"] for one in found] == ["repository", "project", "sign", "pattern", "session"]
    assert all(client_as("viewer").get(one["url"]).status_code == 200 for one in found)


def test_a_session_is_found_by_its_pull_request_as_its_name_has_it(shop, api_as):
    Session.objects.update(pull_request=12)
    (found,) = api_as("viewer").get("/search?q=fix-cart+%2312").json()
    assert found["title"].startswith("fix-cart #12")


def test_a_repository_that_is_taken_away_is_not_found_again(shop, client_as, api_as):
    viewer = client_as("viewer")
    assert "cart-rewrite" in viewer.get("/search/?s=cart").text
    Repository.objects.update(restricted=True)
    assert "Nothing has these words" in viewer.get("/search/?s=cart").text
    assert api_as("viewer").get("/search?q=cart").json() == []


def test_the_sidebar_shows_what_this_member_has(shop, client_as, member):
    viewer, link = client_as("viewer"), 'href="/agents/session/"'
    assert link in viewer.get("/repos/repository/").text
    assert 'href="/cascades/"' not in viewer.get("/repos/repository/").text
    Repository.objects.create(name="open")
    Repository.objects.filter(pk=shop.pk).update(restricted=True)
    assert contents_for(Actor.of_user(member("viewer"))) == {"repositories"}
    assert "sessions" in contents_for(COMMAND_LINE)
    assert link not in viewer.get("/repos/repository/").text


def test_a_folded_page_still_opens_and_is_found_by_name(client_as):
    viewer = client_as("viewer")
    assert 'href="/epics/"' in viewer.get("/epics/").text
    assert 'href="/epics/"' in viewer.get("/search/?s=epic").text
    assert "/jobs/" not in viewer.get("/search/?s=jobs").text


def test_the_keyboard_leads_from_any_page_to_a_result(shop, visit):
    page = visit("/repos/repository/", "viewer")
    page.keyboard.press("Control+k")
    box = page.get_by_label("Search everything")
    box.press("Enter")
    box.fill("empty cart")
    expect(page.locator("#command-results .active")).to_contain_text("Empty the <b>cart</b> first")
    box.press("Enter")
    page.wait_for_url("**/review/?sign=*")
