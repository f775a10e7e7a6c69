import pytest

from core.errors import Refused
from core.pages.once import AlreadySent, once

FORM = {"csrfmiddlewaretoken": "masked for one page", "title": "One"}


def act(request):
    with once(request, otherwise="/"):
        return "done"


def test_only_the_same_page_with_the_same_values_is_a_repeat(db, rf):
    assert act(rf.post("/add/", FORM)) == "done"
    with pytest.raises(AlreadySent):
        act(rf.post("/add/", FORM))
    assert act(rf.post("/add/", FORM | {"title": "Two"})) == "done"
    assert act(rf.post("/add/", FORM | {"csrfmiddlewaretoken": "masked for another page"})) == "done"


def test_a_refused_form_can_be_sent_again(db, rf):
    with pytest.raises(Refused), once(rf.post("/add/", FORM), otherwise="/"):
        raise Refused("The host is away.")

    assert act(rf.post("/add/", FORM)) == "done"
