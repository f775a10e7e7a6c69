import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

import config.settings
from core.errors import Refused

SSO = {"SIGNBOOK_SSO_OIDC_" + name: "x" for name in ("CLIENT_ID", "CLIENT_SECRET", "DOMAINS")}
NEEDED = SSO | {
    "SIGNBOOK_SSO_OIDC_URL": "https://id.example.com",
    "SIGNBOOK_PUBLIC_URL": "https://example.com",
}


@pytest.fixture
def read_settings(monkeypatch):
    monkeypatch.setattr("config.environment.env.ENVIRON.cache", False)

    def read(**values):
        for name, value in (NEEDED | values).items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(config.settings.__file__)

    return read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALERT_PRIVATE_NETWORKS", "the office"),
        ("ALLOW_LOCAL_PATHS", "never"),
        ("ALLOWED_HOSTS", "https://example.com"),
        ("ALLOWED_HOSTS", "example.com:8000"),
        ("DATABASE_URL", "postgres://me:hunter2/x@db/signbook"),
        ("DATABASE_URL", "postgress://me:hunter2@db/signbook"),
        ("DATABASE_URL", "mysql://db/signbook"),
        ("DATABASE_URL", "signbook.db"),
        ("DEBUG", "maybe"),
        ("EMAIL_FROM", "Signbook"),
        ("EMAIL_URL", "smtp://me:hunter2@mail:port"),
        ("EMAIL_URL", "https://mail"),
        ("GIT_EMAIL", "Signbook <signbook@example.com>"),
        ("HOME", "~no-such-user/data"),
        ("HSTS_SECONDS", "1y"),
        ("JOB_LEASE_SECONDS", "0"),
        ("LOG_FORMAT", "xml"),
        ("LOG_LEVEL", "loud"),
        ("PUBLIC_URL", "example.com"),
        ("PUBLIC_URL", "https://example.com:https"),
        ("PUBLIC_URL", "https://[::1"),
        ("PUBLIC_URL", "https://example.com?x"),
        ("REDIS_URL", "redis://:hunter2@redis:port/0"),
        ("SECRET_KEY_FILE", "/no/such/file"),
        ("SSO_OIDC_TRUST_EMAIL", "sometimes"),
        ("SSO_OIDC_URL", "https://[::1"),
        ("SSO_ROLE", "admin"),
        ("TIME_ZONE", "Mars/Olympus"),
        ("TIME_ZONE", "Europe"),
        ("TRUSTED_PROXIES", "10.0.0.1/8"),
    ],
)
def test_a_bad_setting_is_named_and_its_password_is_not(read_settings, name, value):
    with pytest.raises((ImproperlyConfigured, Refused, SystemExit), match=f"^SIGNBOOK_{name} ") as refusal:
        read_settings(**{f"SIGNBOOK_{name}": value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("ALLOW_LOCAL_PATHS", "0", False),
        ("DEBUG", "0", False),
        ("DIGEST_HOUR", "0", 0),
        ("KEEP_ERRORS_DAYS", "0", 0),
        ("LOG_LEVEL", "Info", "INFO"),
        ("TIME_ZONE", "", "UTC"),
        ("TRUSTED_PROXIES", "", []),
    ],
)
def test_zero_and_empty_mean_what_they_say(read_settings, name, value, expected):
    assert read_settings(**{f"SIGNBOOK_{name}": value})[name] == expected


def test_host_names_may_be_patterns_or_addresses(read_settings):
    hosts = read_settings(SIGNBOOK_ALLOWED_HOSTS=".example.com, [::2],Box.lan,*")["ALLOWED_HOSTS"]
    assert {".example.com", "[::2]", "Box.lan", "*"} <= set(hosts)


def test_a_url_in_a_file_may_end_with_a_new_line(read_settings, tmp_path):
    (tmp_path / "url").write_text("https://signbook.example.com\n")
    read = read_settings(SIGNBOOK_PUBLIC_URL_FILE=str(tmp_path / "url"))
    assert read["PUBLIC_URL"] == "https://signbook.example.com"
