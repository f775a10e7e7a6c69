"""The pages of a member, and of making and accepting an invitation."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.login.reset_links import issue_reset_path
from core.accounts.login.sign_in import page_context, sign_in
from core.accounts.machines.services import visible_machines
from core.accounts.members import services
from core.accounts.members.forms import InvitationForm, MemberForm, NewAccountForm
from core.accounts.members.services import accept, invite, open_invitation
from core.accounts.models import AuditEvent, User
from core.pages.once import once
from core.pages.rendering import render_page

RECENT_EVENTS = 10


def show_member(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    form = MemberForm(request.POST or None, instance=member)
    if form.is_valid():
        services.change_member(form, by=actor_of(request), keep_tokens="keep_tokens" in request.POST)
        messages.success(request, f"Saved {member}.")
        return redirect(member)
    events = AuditEvent.objects.filter(Q(actor=member.username) | Q(subject=member.username))
    context = {
        "title": f"Member {member}",
        "member": member,
        "form": form,
        "tokens": services.live_tokens_of(member),
        "machines": visible_machines(actor_of(request)).filter(member=member),
        "events": events[:RECENT_EVENTS],
    }
    return render_page(request, "accounts/member.html", context)


@require_POST
def deactivate(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    services.deactivate(member, by=actor_of(request), keep_tokens="keep_tokens" in request.POST)
    messages.success(request, f"{member} is signed out everywhere, and cannot sign in.")
    return redirect(member)


@require_POST
def reactivate(request: HttpRequest, member_pk: int) -> HttpResponse:
    member = _find(request, member_pk)
    services.reactivate(member, by=actor_of(request))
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


@never_cache
def new_invitation(request: HttpRequest) -> HttpResponse:
    """Shows the new link in the reply itself. A redirect would mean storing the secret meanwhile."""
    require_admin(actor_of(request))
    form = InvitationForm(request.POST or None)
    context = {"title": "Invite a member", "form": form}
    if form.is_valid():
        with once(request, otherwise="admin:accounts_invitation_changelist"):
            invitation, path = invite(form, by=actor_of(request))
        context |= {"invitation": invitation, "link": link_to(path, request)}
    return render_page(request, "accounts/invite.html", context)


@login_not_required
@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, code: str) -> HttpResponse:
    context = page_context() | {"title": "Create your account"}
    invitation = open_invitation(code)
    if invitation is None:
        return render_page(request, "accounts/join.html", context, status=404)
    form = NewAccountForm(request.POST or None)
    if not form.is_valid():
        return render_page(request, "accounts/join.html", context | {"form": form, "invitation": invitation})
    sign_in(request, accept(invitation, form.save(commit=False)), "an invitation")
    return redirect("admin:index")
