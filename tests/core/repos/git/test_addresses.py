import pytest

from core.errors import Refused
from core.repos.git.addresses import parse_address


@pytest.mark.parametrize(
    ("text", "transport", "name"),
    [
        (" https://example.com/team/app.git/ ", "http", "app"),
        ("git@example.com:team/app.git", "ssh", "app"),
        ("ssh://git@example.com:2222/team/my app", "ssh", "my-app"),
        ("file:///srv/git/app.git", "local", "app"),
        ("/srv/app/.git", "local", "app"),
        ("http://127.0.0.1:3000/app", "http", "app"),
    ],
)
def test_an_address_gives_its_transport_and_a_name(text, transport, name):
    address = parse_address(text)
    assert (address.transport, address.suggested_name) == (transport, name)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "--upload-pack=true",
        "ext::true",
        "git://example.com/app",
        "http://example.com/app",
        "ssh://-oX=y/app",
        "https://",
        "https://example.com:port/app",
        "app\nother",
    ],
)
def test_what_git_should_never_see_is_refused(text):
    with pytest.raises(Refused):
        parse_address(text)


def test_credentials_are_taken_out_of_a_url():
    address = parse_address("https://deploy:s3%40cret@Example.com/app.git")
    assert (address.url, address.user, address.token) == ("https://example.com/app.git", "deploy", "s3@cret")
    assert parse_address(f"https://ghp_{'a1' * 18}@example.com/app").token.startswith("ghp_")
