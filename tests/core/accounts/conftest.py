import pytest
from django.test import Client

from core.accounts.models import User
from tests.support.browser import PASSWORD


@pytest.fixture
def colleague(db):
    return User.objects.create_user("colleague", "colleague@example.com", PASSWORD, role="reviewer")


@pytest.fixture
def sign_in(db):
    """sign_in(name, password) fills the form in a new browser, and returns the reply."""

    def submit(name="colleague", password=PASSWORD, **environ):
        return Client(**environ).post("/login/", {"username": name, "password": password})

    return submit
