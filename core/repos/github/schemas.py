"""A connection as JSON, for the API and for `--json`. Secrets go in and never come out."""

from datetime import datetime

from django.conf import settings
from django.urls import reverse
from ninja import Schema

from core.repos.github.models import Connection


class ConnectionOut(Schema):
    name: str
    url: str
    account: str
    app_id: str
    trusted_authors: str
    repositories: list[str]
    webhook_url: str
    webhook_at: datetime | None

    @staticmethod
    def resolve_repositories(connection: Connection) -> list[str]:
        return sorted(link.full_name for link in connection.links.all())

    @staticmethod
    def resolve_webhook_url(connection: Connection) -> str:
        return f"{settings.PUBLIC_URL}{reverse('github:webhook', args=[connection.pk])}"


class ConnectionSettings(Schema):
    """Whatever is left out keeps its value, or its default."""

    name: str | None = None
    url: str | None = None
    token: str | None = None
    app_id: str | None = None
    private_key: str | None = None
    webhook_secret: str | None = None
    trusted_authors: str | None = None


class AvailableOut(Schema):
    full_name: str
    private: bool
    archived: bool
    description: str | None


class Pick(Schema):
    full_name: str
