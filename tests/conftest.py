import gc
import json
import shutil

import hypothesis
import pytest
from click.testing import CliRunner
from django.db.models.signals import post_migrate
from django.test import Client

from config.cli.main import COMMANDS
from core.accounts.actors import COMMAND_LINE, Actor
from core.accounts.models import Role, User
from core.errors import Refused
from core.repos.git.process import BASE_CONFIG
from core.repos.services import form_for
from core.repos.sync.services import sync_now
from core.repos.tokens.services import issue_token
from tests.support.git import Remote
from tests.support.installation import Installation
from tests.support.repeating import GIT_FOLDERS, REMOTES_FOLDER

pytest_plugins = [
    "tests.fake_github.fixtures",
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.demo",
    "tests.support.receivers",
    "tests.support.stack",
]

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    """Walking all that was imported, again and again, took a tenth of the time of tests that render pages."""
    gc.freeze()
    gc.set_threshold(50_000, 50)
    # Roles take the place of Django's permissions, which it would make again after each browser test.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    BASE_CONFIG["core.fsync"] = "none"  # No test cuts the power.


def pytest_sessionfinish():
    """pytest is about to collect five times over, which would walk all that the tests left each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_git_folders_left():
    """The next test's repositories get the same names and numbers."""
    yield
    for folder in GIT_FOLDERS:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def make_remote():
    def make(name="app", files=None):
        remote = Remote(REMOTES_FOLDER / f"{name}.git")
        remote.push({"README.md": "# App\n", **(files or {})})
        return remote

    return make


@pytest.fixture
def remote(make_remote):
    return make_remote()


@pytest.fixture
def connect(db):
    """connect(remote, **settings) connects and syncs, in write mode push unless told otherwise."""

    def connect_and_sync(remote, **values):
        form = form_for({"url": str(remote.path), "write_mode": "push", **values})
        assert form.is_valid(), form.errors
        # Not `save_repository`, which would first ask the remote what the sync is about to ask.
        form.save_changes()
        repository = form.instance
        sync_now(repository)
        return repository

    return connect_and_sync


@pytest.fixture
def member(db):
    return lambda role: User.objects.get_or_create(username=f"{role}-a", role=role)[0]


@pytest.fixture
def reviewer(member):
    return Actor.of_user(member("reviewer"))


@pytest.fixture
def client_as(member):
    def sign_in(role):
        client = Client()
        client.force_login(member(role), backend="django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


class ApiClient(Client):
    """Paths are relative to /api/v1, and bodies are JSON."""

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, f"/api/v1{path}", *args, **kwargs)

    def post(self, path, data=None, **kwargs):
        return super().post(path, data or {}, "application/json", **kwargs)

    def patch(self, path, data=None, **kwargs):
        return super().patch(path, data or {}, "application/json", **kwargs)


@pytest.fixture
def api_as(db):
    def with_token(role, repositories=()):
        _, secret = issue_token(f"{role}-token", Role(role), by=COMMAND_LINE, repositories=repositories)
        return ApiClient(headers={"Authorization": f"Bearer {secret}"})

    return with_token


class Commands:
    """Runs `signbook` commands in this process, on the test database."""

    def __call__(self, name, *arguments, exits=0, stdin=None):
        result = CliRunner().invoke(COMMANDS[name].load(), [str(a) for a in arguments], input=stdin)
        if not isinstance(result.exception, Refused | SystemExit | None):
            raise result.exception
        result.refusal = str(result.exception) if isinstance(result.exception, Refused) else ""
        assert result.exit_code == exits, result.output + result.refusal
        return result

    def json(self, *arguments, exits=0):
        return json.loads(self(*arguments, "--json", exits=exits).stdout)


@pytest.fixture
def cli(db):
    return Commands()


@pytest.fixture
def installation(tmp_path, database_url):
    installation = Installation(tmp_path / "installation")
    installation.env["SIGNBOOK_DATABASE_URL"] = database_url
    return installation


@pytest.fixture
def new_installation(installation):
    """For a first run, which has to make its own tables. On PostgreSQL every installation does."""
    if installation.env["SIGNBOOK_DATABASE_URL"].startswith("sqlite:"):
        del installation.env["SIGNBOOK_DATABASE_URL"]
    return installation
