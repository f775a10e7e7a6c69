"""One client or one git host must not stall everyone else."""

from urllib.parse import urlsplit

import httpx

from config.cli.waitress import MOST_CONNECTIONS
from tests.support.programs import wait_until
from tests.support.stalls import hanging_repositories, idle_connections


def test_serve_goes_on_beside_idle_connections_and_a_host_that_hangs(installation, remote):
    token = installation.run("token", "create", "t", "--role", "admin").stdout.strip()
    with (
        hanging_repositories(installation, 10) as wait_for_a_caller,
        installation.serve() as server,
        idle_connections(urlsplit(server.url).port, MOST_CONNECTIONS + 100, sending=b"GET / HT"),
        httpx.Client(
            base_url=f"{server.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=60,
        ) as api,
    ):
        wait_for_a_caller()
        api.post("/repos", json={"url": str(remote.path)}).raise_for_status()
        wait_until(lambda: api.get("/repos/app").json()["synced_at"])
        assert "Traceback" not in server.log.read_text()
