from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from config.sqlite import base
from core.accounts.models import User
from tests.support.programs import wait_until


@pytest.fixture(autouse=True)
def _on_sqlite(transactional_db):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has many writers.")


def write(name):
    with transaction.atomic():
        User.objects.create(username=name)


def test_a_waiting_writer_goes_between_two_transactions_of_a_busy_one(client_as):
    reader = client_as("viewer")
    with ThreadPoolExecutor() as pool:
        with transaction.atomic():
            User.objects.create(username="first")
            waiting = pool.submit(write, "waiting")
            wait_until(base._next_in_line.locked)
            assert pool.submit(reader.get, "/").result().status_code == 200
        write("second")
        waiting.result()
    assert list(User.objects.order_by("pk").values_list("username", flat=True))[-3:] == [
        "first",
        "waiting",
        "second",
    ]


def test_a_turn_ends_however_its_transaction_does():
    with pytest.raises(KeyError), transaction.atomic():
        raise KeyError
    assert not base._turn.locked()
    with transaction.atomic():
        connection.close()
    assert not base._turn.locked()
    with transaction.atomic():
        transaction.on_commit(lambda: write("in a hook"))
    assert User.objects.filter(username="in a hook").exists()
    assert not base._turn.locked()
