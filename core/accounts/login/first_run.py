"""The link that creates the first admin. It works only while there is none, so no default password exists."""

from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from core.accounts.actors import Actor
from core.accounts.audit import audit
from core.accounts.login.sign_in import sign_in
from core.accounts.members.forms import NewAccountForm
from core.accounts.members.services import admins
from core.accounts.models import Role, User
from core.pages.rendering import render_page

SALT = "first-run"
LIFETIME = timedelta(days=1)


def first_run_path() -> str | None:
    return None if admins().exists() else reverse("first-run", args=[signing.dumps(0, salt=SALT)])


@login_not_required
@never_cache
@sensitive_post_parameters()
def first_run(request: HttpRequest, code: str) -> HttpResponse:
    context = {"title": "Create the admin account"}
    with transaction.atomic():
        if not _is_genuine(code) or admins().exists():
            return render_page(request, "accounts/first_run.html", context, status=404)
        form = NewAccountForm(request.POST or None, instance=User(role=Role.ADMIN))
        if not form.is_valid():
            return render_page(request, "accounts/first_run.html", {**context, "form": form})
        user = form.save()
        audit(Actor.of_user(user), "member added", user, note="The first admin.")
    sign_in(request, user, "the first-run link")
    return redirect("admin:index")


def _is_genuine(code: str) -> bool:
    try:
        signing.loads(code, salt=SALT, max_age=LIFETIME)
    except signing.BadSignature:
        return False
    return True
