from datetime import timedelta

import pytest
from django.utils import timezone

from core.accounts.encryption import seal, unseal
from core.accounts.login.first_run import first_run_path
from core.accounts.models import AuditEvent, Token, User
from core.errors import Refused
from core.repos.models import Repository
from tests.support.programs import free_port

ACCOUNT = {"username": "first", "password1": "a long test password", "password2": "a long test password"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_the_first_run_link_works_once(db, client):
    link = first_run_path()
    assert "No admin exists yet" in client.get("/", follow=True).text
    assert client.post(link[:-2] + "x/", ACCOUNT).status_code == 404
    assert "Connect a repository" in client.post(link, ACCOUNT, follow=True).text
    assert client.post(link, ACCOUNT | {"username": "second"}).status_code == 404
    assert (list(User.objects.values_list("username", "role")), first_run_path()) == (
        [("first", "admin")],
        None,
    )


def test_a_viewer_signs_in_without_being_staff(db, client):
    User.objects.create_user("viewer-a", password="a long test password")
    signed_in = client.post(
        "/login/", {"username": "viewer-a", "password": "a long test password"}, follow=True
    )
    assert "Ask an admin" in signed_in.text


def test_a_superuser_from_manage_py_is_an_admin(db, client):
    client.force_login(User.objects.create_superuser("root"))
    assert client.get("/connect/").status_code == 200


def test_a_token_is_stored_hashed_and_stops_when_revoked(cli, client):
    secret = cli("token", "create", "ci", "--role", "agent").stdout.strip()
    assert secret not in str([*Token.objects.values(), *AuditEvent.objects.values()])
    assert client.get("/api/v1/me", headers=bearer(secret)).json() == {"name": "token ci", "role": "agent"}
    assert cli.json("token", "list")[0]["last_used_at"] is not None
    cli("token", "revoke", "ci")
    assert client.get("/api/v1/me", headers=bearer(secret)).status_code == 401


def test_an_expired_token_stops(api_as):
    api = api_as("agent")
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert api.get("/me").status_code == 401


def test_the_page_shows_a_new_token_once(client_as):
    client = client_as("admin")
    assert "signbook_" in client.post("/accounts/token/add/", {"name": "ci", "role": "agent"}).text
    assert "signbook_" not in client.get(f"/accounts/token/{Token.objects.get().pk}/change/").text


def test_a_token_over_its_rate_is_told_to_wait(api_as, settings, monkeypatch):
    settings.API_REQUESTS_PER_SECOND = 2
    monkeypatch.setattr("core.accounts.authentication.time", type("Frozen", (), {"time": lambda: 1}))
    api = api_as("agent")
    assert [api.get("/me").status_code for _ in range(3)] == [200, 200, 429]


def test_the_throttle_goes_on_counting_while_redis_is_away(api_as, settings, monkeypatch):
    away = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": f"redis://127.0.0.1:{free_port()}",
    }
    settings.CACHES = settings.CACHES | {"shared": away}
    settings.API_REQUESTS_PER_SECOND = 2
    monkeypatch.setattr("core.accounts.authentication.time", type("Frozen", (), {"time": lambda: 2}))
    api = api_as("agent")
    assert [api.get("/me").status_code for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{broken", 422), (b'{"role": "king"}', 422), (b" " * 2000, 413)],
    ids=["json", "field", "size"],
)
def test_a_bad_body_is_refused(api_as, settings, body, status):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    assert api_as("admin").generic("POST", "/tokens", body, "application/json").status_code == status


def test_rotating_the_key_file_keeps_credentials_readable(cli, settings, tmp_path):
    settings.ENCRYPTION_KEY_FILE = tmp_path / "encryption.key"
    before = seal("s3cret")
    repository = Repository.objects.create(name="app", url="https://example.com/app", sealed_token=before)
    cli("rotate-key")
    repository.refresh_from_db()
    assert unseal(repository.sealed_token) == "s3cret"
    with pytest.raises(Refused, match="another key"):
        unseal(before)


def test_rotating_keys_from_the_environment(cli, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    Repository.objects.create(name="app", url="https://example.com/app", sealed_token=seal("s3cret"))
    settings.ENCRYPTION_KEYS = ["new", "old"]
    cli("rotate-key")
    settings.ENCRYPTION_KEYS = ["new"]
    assert unseal(Repository.objects.get().sealed_token) == "s3cret"
