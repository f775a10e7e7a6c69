from dataclasses import replace
from datetime import timedelta

import pytest
from django.db.models import F

from core.accounts.addresses import client_address
from core.accounts.login.throttling import SIGN_INS
from core.accounts.models import Attempt, AuditEvent

THROTTLED = "too many attempts"


def test_sign_ins_are_audited_but_not_a_password_typed_as_the_name(colleague, sign_in):
    sign_in("my secret words", "x")
    sign_in(password="wrong")
    sign_in(REMOTE_ADDR="192.0.2.1")
    assert list(AuditEvent.objects.order_by("pk").values_list("action", "subject")) == [
        ("sign-in failed", "an unknown name"),
        ("sign-in failed", "colleague"),
        ("signed in", "colleague"),
    ]
    assert AuditEvent.objects.first().note == "With a password, from 192.0.2.1."
    assert "secret" not in str([*Attempt.objects.values(), *AuditEvent.objects.values()])


def test_five_wrong_guesses_stop_that_address_for_a_while_and_no_other(colleague, sign_in):
    for name in ("colleague", "Colleague", "COLLEAGUE", " colleague", "colleague"):
        assert THROTTLED not in sign_in(name, "wrong").text
    assert THROTTLED in sign_in().text
    assert sign_in(REMOTE_ADDR="192.0.2.1").status_code == 302
    assert THROTTLED in sign_in().text
    Attempt.objects.update(at=F("at") - timedelta(minutes=16))
    assert sign_in().status_code == 302
    assert not Attempt.objects.exists()


@pytest.mark.parametrize(
    "guess",
    [
        lambda n: {"name": "nobody", "REMOTE_ADDR": f"192.0.2.{n}"},
        lambda n: {"name": f"name-{n}", "REMOTE_ADDR": f"2001:db8::{n}"},
        lambda n: {"name": f"name-{n}", "REMOTE_ADDR": "192.0.2.1", "HTTP_X_FORWARDED_FOR": f"192.0.2.{n}"},
    ],
    ids=["many addresses", "many names from one /64", "a forged header"],
)
def test_spreading_guesses_out_meets_the_wider_limits(sign_in, monkeypatch, guess):
    monkeypatch.setattr("core.accounts.login.sign_in.SIGN_INS", replace(SIGN_INS, per_name=2, per_address=2))
    assert [THROTTLED in sign_in(**guess(n)).text for n in (1, 2, 3)] == [False, False, True]


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("127.0.0.1", "", "127.0.0.1"),
        ("127.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"),
        ("::ffff:127.0.0.1", "192.0.2.1:5000, 127.0.0.2", "192.0.2.1"),
        ("::1", "[2001:db8::1]:443", "2001:db8::1"),
        ("127.0.0.1", "<nonsense>", "127.0.0.1"),
        ("192.0.2.1", "192.0.2.9", "192.0.2.1"),
    ],
)
def test_only_a_trusted_proxy_can_say_who_is_calling(rf, peer, forwarded, expected):
    assert str(client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded))) == expected
