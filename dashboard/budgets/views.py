from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of
from core.pages.rendering import redirect_back
from dashboard.budgets.setting import remove_budget, set_budget


@require_POST
def change_budget(request: HttpRequest) -> HttpResponse:
    # No repository has a slash in its name.
    repo, _, project = request.POST.get("subject", "").partition("/")
    if "remove" in request.POST:
        remove_budget(repo=repo, project=project, by=actor_of(request))
    else:
        set_budget(request.POST.get("monthly_usd", ""), repo=repo, project=project, by=actor_of(request))
    return redirect_back(request)
