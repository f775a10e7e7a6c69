from itertools import count

import msgspec
import pytest

from learnings.agents.client.failures.classes import describe
from learnings.agents.protocol import LiveFailure
from tests.learnings.agents.client.hook.claude import MISSING


@pytest.fixture
def fail(api_as):
    """fail(command, error) reports a failure as the hook does, and returns the reply."""
    client, numbers = api_as("agent"), count()

    def report(
        command="fmtx src", error=MISSING, *, session="s1", tool="Bash", key="", late=False, to="shop"
    ):
        arguments = {"command" if tool == "Bash" else "file_path": command}
        failure = describe(key or f"toolu_{next(numbers)}", tool, arguments, error, "/work/shop")
        body = msgspec.to_builtins(LiveFailure(session, failure, late))
        response = client.post(f"/repos/{to}/hook/failures", body)
        assert response.status_code == 201, response.content
        return response.json()

    return report
