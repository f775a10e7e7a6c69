import pytest
from django.db import connection


@pytest.mark.parametrize("page", ["/", "/agents/session/"])
def test_only_an_admin_at_the_server_is_shown_its_data_folder(
    client_as, monkeypatch, settings, tmp_path, page
):
    monkeypatch.setenv("SIGNBOOK_HOME", str(tmp_path))
    local = f"SIGNBOOK_HOME={tmp_path} "
    assert (local in client_as("admin").get(page).text) == (connection.vendor == "sqlite")
    assert local not in client_as("viewer").get(page).text
    assert local not in client_as("admin").get(page, REMOTE_ADDR="192.0.2.7").text
    settings.PUBLIC_URL = "https://signbook.example.com"
    assert "<code>signbook login https://signbook.example.com</code>" in client_as("admin").get(page).text
