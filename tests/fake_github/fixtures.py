import pytest


@pytest.fixture
def github(tmp_path):
    # Imported late: GitHub's schemas take a second to load, and most tests do without them.
    from tests.fake_github.site import FakeGitHub

    site = FakeGitHub(tmp_path / "github")
    yield site
    site.stop()
