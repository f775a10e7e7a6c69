"""The `signbook` command with one more route: a bare django-ninja one that inserts a row."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest

from config.cli.main import main
from config.cli.startup import start_django


def add_route() -> None:
    from django.urls import path
    from ninja import NinjaAPI, Schema

    from config.urls import urlpatterns
    from core.accounts.models import AuditEvent

    class Body(Schema):
        failure: dict[str, object]

    api = NinjaAPI(urls_namespace="bare")

    @api.post("/insert")
    def insert(request: HttpRequest, body: Body) -> dict[str, int]:
        return {"id": AuditEvent.objects.create(actor="bare", action="insert", subject=str(body.failure)).pk}

    patterns, *names = api.urls
    for pattern in patterns:
        if pattern.callback:
            login_not_required(pattern.callback)
    urlpatterns.insert(0, path("bare/", (patterns, names[0], names[1])))


start_django()
add_route()
main()
