"""schemathesis over every route, as an admin, on the demo's data. Each request is rolled back.

Whatever could make the server connect somewhere is pinned to this run's own servers, or left out.
"""

import json
import os
import re
from collections import Counter
from urllib.parse import urlsplit

import hypothesis
import pytest
import requests
import schemathesis
from django.db import transaction
from django.test import Client
from hypothesis import HealthCheck, Phase, given, seed
from hypothesis import strategies as st

from config.api import api
from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.alerts.models import Channel
from core.repos.github.models import Connection
from core.repos.models import Repository
from core.repos.tokens.services import issue_token
from tests.test_access import PARAMETERS, VISIBLE, _demo  # noqa: F401

EXAMPLES = int(os.environ.get("SIGNBOOK_TEST_FUZZ_EXAMPLES", 50))
SEED = int(os.environ.get("SIGNBOOK_TEST_FUZZ_SEED", 1))
ADDRESS = re.compile(r"url|mail|recipient|host|address", re.IGNORECASE)
# Sends to a channel's address, and takes no input of its own.
LEFT_OUT = {"POST /api/v1/channels/{channel_name}/test"}
# Text that is legal in JSON or a URL, and that databases, terminals or parsers mishandle.
AWKWARD = st.sampled_from(["\0", "a\0b", "\ud800", "\udc80", "x" * 300, "9" * 30, " ", "²", "\r\n", "%s{0}"])
EXTREME = st.sampled_from([-1, 0, 2**31, 2**63, -(2**63) - 1, 10**30])

DESCRIPTION = json.loads(json.dumps(api.get_openapi_schema(path_prefix="/api/v1/"), default=str))
OPERATIONS = {
    found.ok().label: found.ok() for found in schemathesis.openapi.from_dict(DESCRIPTION).get_all_operations()
}
fuzzing = hypothesis.settings(
    max_examples=EXAMPLES, derandomize=False, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


@pytest.fixture(scope="module")
def statuses(request):
    counted = Counter()
    yield counted
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n{counted.total()} requests, by status: {dict(sorted(counted.items()))}")


def made_awkward(value, data):
    """Generated values are mostly tame, so some are swapped for worse ones of the same type."""
    if isinstance(value, dict):
        return {key: made_awkward(item, data) for key, item in value.items()}
    if isinstance(value, list):
        return [made_awkward(item, data) for item in value]
    if type(value) in (str, int) and data.draw(st.integers(0, 5)) == 5:
        return data.draw(AWKWARD if isinstance(value, str) else EXTREME)
    return value


def without_addresses(values):
    return {key: value for key, value in values.items() if not ADDRESS.search(key)}


def send(client, case):
    try:
        prepared = requests.Request(**case.as_transport_kwargs(base_url="http://testserver")).prepare()
    except (UnicodeEncodeError, requests.RequestException):
        hypothesis.reject()  # No client could send it.
    url, content_type = urlsplit(prepared.url), prepared.headers.get("Content-Type", "application/json")
    headers = {name: value for name, value in (case.headers or {}).items() if name.lower() != "authorization"}
    return client.generic(
        case.method,
        f"{url.path}?{url.query}",
        prepared.body or b"",
        content_type,
        headers=headers,
    )


@pytest.mark.parametrize("label", sorted(set(OPERATIONS) - LEFT_OUT))
def test_no_request_is_a_server_error(label, db, settings, github, remote, statuses):
    settings.API_REQUESTS_PER_SECOND = 10**6
    Connection.objects.update(url=github.url)
    Channel.objects.update(paused=True)
    pinned_url = str(remote.path) if "/repos" in label and "/github" not in label else github.url
    _, secret = issue_token("fuzzer", Role.ADMIN, by=COMMAND_LINE)
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    operation, repository = OPERATIONS[label], Repository.objects.get(name=VISIBLE)
    real = {
        name: PARAMETERS[name](repository) for name in re.findall(r"{(\w+)}", label) if name in PARAMETERS
    }
    takes_url = re.fullmatch(r"\w+ /api/v1/(repos|github|channels)(/{\w+})?", label)

    @seed(SEED)
    @fuzzing
    @given(
        st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]),
        st.data(),
    )
    def fuzz(case, data):
        for name in case.path_parameters or {}:
            if name in real and data.draw(st.integers(0, 7)) < 7:
                case.path_parameters[name] = str(real[name])
        case.query = without_addresses(made_awkward(dict(case.query or {}), data))
        if isinstance(case.body, dict):
            case.body = without_addresses(made_awkward(case.body, data)) | (
                {"url": pinned_url} if takes_url else {}
            )
        elif takes_url and case.method in ("POST", "PATCH"):
            return
        with transaction.atomic():
            try:
                reply = send(client, case)
            finally:
                transaction.set_rollback(True)
        statuses[reply.status_code] += 1
        assert reply.status_code != 401, "The fuzzer must get past the token check."
        assert reply.status_code < 500, reply.content

    fuzz()
