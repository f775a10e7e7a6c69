"""What scripts/fuzz has found, as plain tests."""

import pytest

from core.accounts.models import Token
from core.repos.models import Repository


@pytest.fixture
def app(db):
    return Repository.objects.create(name="app", write_mode="off")


@pytest.mark.parametrize(("path", "status"), [("/repos/app/signs?q=a%00b", 422), ("/repos/a%00b", 404)])
def test_nul_in_an_address_is_refused(app, api_as, client_as, path, status):
    reply = api_as("viewer").get(path)
    assert (reply.status_code, "NUL" in reply.json()["detail"]) == (status, True)
    assert client_as("viewer").get(path).status_code == status


def test_nul_and_half_a_surrogate_pair_in_a_body_are_replaced(api_as):
    reply = api_as("admin").post("/tokens", {"name": "a\0b\ud800", "role": "agent"})
    assert (reply.status_code, Token.objects.first().name) == (201, "a\ufffdb\ufffd")


@pytest.mark.parametrize("path", ["/audit", "/repos/app/signs"])
def test_an_offset_past_the_databases_integers_is_refused(app, api_as, path):
    reply = api_as("admin").get(f"{path}?offset={2**63}")
    assert (reply.status_code, reply.json()["detail"][0]["loc"][-1]) == (422, "offset")
