from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of, require_admin
from core.errors import Refused
from core.pages.once import once
from core.pages.rendering import render_page
from core.repos.github import services
from core.repos.github.checkup import PERMISSIONS, check_connection
from core.repos.github.forms import ConnectionForm
from core.repos.github.links import web_url_of
from core.repos.github.models import Connection, link_of
from core.repos.models import Repository
from core.repos.sync.services import request_sync

CHOICES_SHOWN = 200


@require_safe
def connection_page(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = _connection(request, connection_id)
    path = reverse("github:webhook", args=[connection.pk])
    context = {
        "title": f"GitHub connection {connection}",
        "connection": connection,
        "links": connection.links.select_related("repository").order_by("full_name"),
        "webhook_url": settings.PUBLIC_URL + path
        if settings.PUBLIC_URL
        else request.build_absolute_uri(path),
    }
    return render_page(request, "github/connection.html", context)


@sensitive_post_parameters()
def edit_connection(request: HttpRequest, connection_id: int | None = None) -> HttpResponse:
    require_admin(actor_of(request))
    connection = _connection(request, connection_id) if connection_id else None
    title = f"Settings of {connection}" if connection else "Connect to GitHub"
    form = ConnectionForm(request.POST or None, instance=connection)
    if form.is_valid():
        try:
            with once(request, otherwise="admin:github_connection_changelist"):
                return redirect(services.save_connection(form, by=actor_of(request)))
        except Refused as refusal:
            form.add_error(None, str(refusal))
    context = {"title": title, "form": form, "connection": connection, "permissions": PERMISSIONS}
    return render_page(request, "github/settings.html", context)


@require_POST
def checkup(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = _connection(request, connection_id)
    try:
        result = check_connection(connection, by=actor_of(request))
    except Refused as refusal:
        return render(request, "github/checkup.html", {"refusal": refusal})
    return render(request, "github/checkup.html", {"checkup": result})


@require_safe
def repository_list(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = _connection(request, connection_id)
    try:
        available = services.available_repositories(connection, by=actor_of(request))
    except Refused as refusal:
        return render(request, "github/choices.html", {"refusal": refusal})
    query = request.GET.get("q", "").strip().lower()
    linked = set(connection.links.values_list("github_id", flat=True))
    present = services.connected_by_full_name(connection)
    choices = [
        (found, present.get(found.full_name.lower()))
        for found in available
        if found.id not in linked and query in found.full_name.lower()
    ]
    context = {"choices": choices[:CHOICES_SHOWN], "total": len(choices), "query": query}
    return render(request, "github/choices.html", context)


@require_POST
def pick(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection, actor = _connection(request, connection_id), actor_of(request)
    if not (names := request.POST.getlist("repository")):
        raise Refused("Tick at least one repository.")
    for full_name in names:
        try:
            request_sync(services.connect_repository(connection, full_name, by=actor), by=actor)
        except Refused as refusal:
            messages.error(request, f"{full_name}: {refusal}")
        else:
            messages.success(request, f"Connected {full_name}. Its first sync has started.")
    return redirect(connection)


@require_POST
def remove(request: HttpRequest, connection_id: int) -> HttpResponse:
    services.remove_connection(_connection(request, connection_id), by=actor_of(request))
    messages.success(
        request, "Removed the connection. Revoke its credentials on GitHub if nothing else uses them."
    )
    return redirect("admin:github_connection_changelist")


def github_panel(request: HttpRequest, repository: Repository) -> str:
    link, web_url = link_of(repository), web_url_of(repository)
    context = {"link": link, "web_url": web_url, "pull": link and link.own_pull_requests.first()}
    return render_to_string("github/panel.html", context, request) if web_url else ""


def _connection(request: HttpRequest, connection_id: int) -> Connection:
    require_admin(actor_of(request))
    return get_object_or_404(Connection, pk=connection_id)
