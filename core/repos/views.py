from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from core.accounts.actors import actor_of, require_admin
from core.errors import Refused
from core.pages.once import once
from core.pages.rendering import is_htmx, render_page
from core.repos.forms import RepositoryForm
from core.repos.models import Repository
from core.repos.panels import PANELS
from core.repos.publish.services import request_publish
from core.repos.publish.state import publish_state
from core.repos.queries import health_of, visible_repositories, with_problem_count, work_in_progress
from core.repos.services import remove_repository, save_repository
from core.repos.sync.history import confirm_history
from core.repos.sync.services import request_sync

FILES_SHOWN = 25
DELIVERIES_SHOWN = 5


@require_safe
def repository_page(request: HttpRequest, name: str) -> HttpResponse:
    repository = with_problem_count(visible_repositories(request)).named(name)
    context = {
        "title": f"Repository {repository}",
        "repository": repository,
        "health": health_of(repository),
        "writes": publish_state(repository),
        "job": work_in_progress(repository),
        "panels": [panel(request, repository) for panel in PANELS],
        "files": repository.files.order_by("-problem_count", "path")[:FILES_SHOWN],
        "file_count": repository.files.count(),
        "damaged_files": repository.files.filter(problem_count__gt=0)[:FILES_SHOWN],
        "deliveries": repository.deliveries.all()[:DELIVERIES_SHOWN],
    }
    return render_page(request, "repos/repository.html", context)


@require_safe
def activity(request: HttpRequest, name: str) -> HttpResponse:
    """Polled while a job runs. When it ends the page reloads, as anything on it may have changed."""
    return _activity(request, visible_repositories(request).named(name))


@require_POST
def sync_repository(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    request_sync(repository, by=actor_of(request))
    return _activity(request, repository)


@require_POST
def apply_now(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    request_publish(repository, by=actor_of(request))
    return _activity(request, repository)


@require_POST
def confirm(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    confirm_history(repository, by=actor_of(request), seen=request.POST.get("head"))
    request_sync(repository, by=actor_of(request))
    return redirect(repository)


@sensitive_post_parameters()
def edit_repository(request: HttpRequest, name: str | None = None) -> HttpResponse:
    repository = visible_repositories(request).named(name) if name else None
    actor = actor_of(request)
    require_admin(actor)
    form = RepositoryForm(request.POST or None, instance=repository)
    if form.is_valid():
        try:
            with once(request, otherwise="admin:repos_repository_changelist"):
                saved = save_repository(form, by=actor)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            request_sync(saved, by=actor)
            return redirect(saved)
    title = f"Settings of {name}" if name else "Connect a repository"
    return render_page(request, "repos/settings.html", {"title": title, "form": form, "name": name})


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    remove_repository(visible_repositories(request).named(name), by=actor_of(request))
    messages.success(request, f"Removed {name} from Signbook. The repository itself was not touched.")
    return redirect("admin:repos_repository_changelist")


def _activity(request: HttpRequest, repository: Repository) -> HttpResponse:
    if not is_htmx(request):
        return redirect(repository)
    if job := work_in_progress(repository):
        return render(request, "repos/activity.html", {"repository": repository, "job": job})
    return HttpResponseClientRefresh()
