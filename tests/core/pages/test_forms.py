import html
import re

import pytest
from django import forms
from django.contrib.auth.models import Group
from django.http import QueryDict
from django.utils.http import urlencode

from core.errors import NotFound, OutOfDate
from core.pages.forms import EditForm
from core.repos.models import Repository


class Settings(EditForm[Repository]):
    class Meta:
        model = Repository
        fields = ["sync_minutes", "known_hosts", "restricted", "groups"]
        widgets = {"groups": forms.CheckboxSelectMultiple}


@pytest.fixture
def repository(db):
    return Repository.objects.create(name="app", url="/app", sync_minutes=5, known_hosts="one\ntwo\n")


def opened():
    return Settings(instance=Repository.objects.get())


def send(page, **typed):
    """Binds what a browser would send from the page, to the row as it is now."""
    values = {field.name: field.value() for field in page} | typed
    values["known_hosts"] = values["known_hosts"].replace("\n", "\r\n")
    values["shown"] = html.unescape(re.search(r'value="(.*?)"', page.shown())[1])
    body = urlencode({name: value for name, value in values.items() if value is not False}, doseq=True)
    return Settings(QueryDict(body), instance=Repository.objects.get())


def test_changes_to_different_fields_are_both_kept(repository):
    page = opened()
    Repository.objects.update(restricted=True, known_hosts="three")
    repository.groups.add(Group.objects.create(name="platform"))

    form = send(page, sync_minutes=9)

    assert form.is_valid()
    assert form.changes == {"sync_minutes": 9}
    saved = form.save_changes()
    assert saved.sync_minutes == 9
    assert saved.restricted
    assert saved.known_hosts == "three"
    assert saved.groups.get().name == "platform"


def test_a_conflict_shows_on_its_field_and_saving_again_wins_only_there(repository):
    page = opened()
    Repository.objects.update(sync_minutes=7, restricted=True)

    refused = send(page, sync_minutes=9, known_hosts="mine")

    assert list(refused.errors) == ["sync_minutes"]
    assert "“7”" in refused.errors["sync_minutes"][0]
    again = send(refused)
    assert again.is_valid()
    assert again.changes == {"sync_minutes": 9, "known_hosts": "mine"}


def test_the_same_change_on_both_sides_is_no_conflict(repository):
    page = opened()
    Repository.objects.update(sync_minutes=9)

    form = send(page, sync_minutes=9)

    assert form.is_valid()
    assert form.changes == {}


def test_a_slow_save_keeps_what_changed_after_validation(repository):
    form = send(opened(), sync_minutes=9)
    assert form.is_valid()
    Repository.objects.update(restricted=True)
    repository.groups.add(Group.objects.create(name="platform"))

    saved = form.save_changes()

    assert saved.restricted
    assert saved.groups.count() == 1


def test_a_slow_save_is_refused_if_its_column_changed_or_its_row_went(repository):
    form = send(opened(), sync_minutes=9)
    assert form.is_valid()

    Repository.objects.update(sync_minutes=7)
    with pytest.raises(OutOfDate, match="sync_minutes"):
        form.save_changes()
    repository.delete()
    with pytest.raises(NotFound, match="was removed"):
        form.save_changes()
