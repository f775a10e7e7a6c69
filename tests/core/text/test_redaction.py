from decimal import Decimal

import pytest

from core.text.redaction import MARK, holds_secret, redact, redact_all

RANDOM = "q7Zx" * 10


@pytest.mark.parametrize(
    "template",
    [
        "push failed for ghp_{}",
        "token ghs_12345_{0}.{0}.{0} expired",
        "ANTHROPIC_API_KEY=sk-ant-api03-{}",
        "git clone https://dev:{}@example.com/app.git",
        "postgres://app:p@{}@db:5432/app",
        "curl -H 'Authorization: Bearer {}'",
        "Authorization: Basic {}==",
        "curl -sS -u deploy:{} https://example.com",
        "PGPASSWORD={} psql",
        '{{"client_secret": "{}"}}',
        "deploy --api-key {}",
        "first line\\nghp_{}",
        "\x1b[31mghp_{}\x1b[0m",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\nAb==\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}",
    ],
)
def test_a_secret_is_replaced_once(template):
    text = template.format(RANDOM)
    redacted = redact(text)
    assert "q7Zx" not in redacted
    assert redact(redacted) == redacted
    assert holds_secret(text)
    assert holds_secret(redacted)


@pytest.mark.parametrize(
    "text",
    [
        "Set GITHUB_TOKEN=$GH_TOKEN first",
        "token: ${{ secrets.DEPLOY_TOKEN }}",
        "api_key = os.environ['KEY2']",
        "secret = settings.OAUTH2_SECRET",
        "password: <your password>",
        "postgres://user:password@localhost/app",
        "SyntaxError: Unexpected token: identifier",
        "File content (26016 tokens) exceeds maximum allowed tokens (25000)",
        "max_token: 200000",
        "Use Bearer authentication",
        "see task-management-system-overview-page",
        "http://localhost:8000/users/@me",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_advice_about_secrets_is_left_alone(text):
    assert redact(text) == text
    assert not holds_secret(text)


def test_nested_values_become_fit_for_a_json_column():
    value = {"env": {"password": "hunter22"}, "log": [f"ghp_{RANDOM}\x00"], "n": Decimal("NaN"), "ok": True}
    assert redact_all(value) == {"env": {"password": MARK}, "log": [MARK + "\ufffd"], "n": "NaN", "ok": True}
