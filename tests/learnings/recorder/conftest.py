import pytest

from core.repos.models import Repository
from tests.support.agents import Agent


@pytest.fixture
def agent_in(db):
    def make(name, **fields):
        return Agent(
            Repository.objects.get_or_create(name=name, defaults={"url": f"/srv/{name}", **fields})[0]
        )

    return make


@pytest.fixture
def agent(agent_in):
    return agent_in("app")
