from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from core.accounts.actors import actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.forms import InvitationForm, NewAccountForm
from core.accounts.invitations import accept, invite, open_invitation
from core.accounts.sign_in import page_context, sign_in
from core.pages.once import once
from core.pages.rendering import render_page


@never_cache
def new_invitation(request: HttpRequest) -> HttpResponse:
    """Shows the link in the reply itself: a redirect would have to store it on the way."""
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
