import pytest

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload


@pytest.fixture(autouse=True)
def _own_surroundings(monkeypatch, tmp_path):
    """CI sets the GITHUB variables that an import reads."""
    monkeypatch.setenv("SIGNBOOK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("SIGNBOOK_URL", "SIGNBOOK_TOKEN", "GITHUB_RUN_ID", "GITHUB_HEAD_REF", "GITHUB_REF"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shop(db):
    return Repository.objects.create(
        name="shop", url="https://git.example.com/team/shop.git", default_branch="main"
    )


@pytest.fixture
def store(shop):
    """store(script, …) imports each script by itself, in the order given."""

    def each(*scripts, into=shop):
        for script in scripts:
            store_upload(into, Upload([script.reduced()]), by=COMMAND_LINE)

    return each


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "transcripts").mkdir()
    return tmp_path / "transcripts"


@pytest.fixture
def terminal(monkeypatch):
    """Makes the standard input of `cli` pass for a terminal."""
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda stream: stream.name == "<stdin>")
