from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.accounts import members
from core.accounts.actors import actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.forms import MemberForm
from core.accounts.models import AuditEvent, User
from core.accounts.passwords import issue_reset_path
from core.pages.once import once
from core.pages.rendering import render_page

RECENT_EVENTS = 10


def show_member(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    form = MemberForm(request.POST or None, instance=member)
    if form.is_valid():
        members.change_member(form, by=actor_of(request), keep_tokens="keep_tokens" in request.POST)
        messages.success(request, f"Saved {member}.")
        return redirect(member)
    events = AuditEvent.objects.filter(Q(actor=member.username) | Q(subject=member.username))
    context = {
        "title": f"Member {member}",
        "member": member,
        "form": form,
        "tokens": members.live_tokens_of(member),
        "events": events[:RECENT_EVENTS],
    }
    return render_page(request, "accounts/member.html", context)


@require_POST
def deactivate(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    members.deactivate(member, by=actor_of(request), keep_tokens="keep_tokens" in request.POST)
    messages.success(request, f"{member} is signed out everywhere, and cannot sign in.")
    return redirect(member)


@require_POST
def reactivate(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    members.reactivate(member, by=actor_of(request))
    messages.success(request, f"{member} can sign in again.")
    return redirect(member)


@require_POST
@never_cache
def reset_link(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    with once(request, otherwise=member.get_absolute_url()):
        link = link_to(issue_reset_path(member, by=actor_of(request)), request)
    context = {"title": f"Reset link for {member}", "member": member, "link": link}
    return render_page(request, "accounts/reset_link.html", context)


def _find(request: HttpRequest, pk: int) -> User:
    require_admin(actor_of(request))
    return get_object_or_404(User, pk=pk)
