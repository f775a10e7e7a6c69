"""The pages that reset a password."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import PasswordResetConfirmView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.accounts.actors import Actor
from core.accounts.audit import audit
from core.accounts.login.reset_links import can_mail_links, mail_reset_links, reset_tokens
from core.accounts.login.sign_in import sign_in
from core.accounts.login.throttling import RESET_MAILS, SIGN_INS, Throttled
from core.pages.forms import Styled
from core.pages.rendering import render_page


class AddressForm(Styled, forms.Form):
    email = forms.EmailField(label="E-mail address", widget=forms.EmailInput(attrs={"autofocus": True}))


class NewPasswordForm(Styled, SetPasswordForm):  # type: ignore[type-arg]
    pass


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST or None) if can_mail_links() else None
    if form and form.is_valid():
        try:
            RESET_MAILS.count_attempt(request, form.cleaned_data["email"])
            mail_reset_links(form.cleaned_data["email"])
        except Throttled as refusal:
            form.add_error(None, str(refusal))
    return render_page(
        request, "accounts/forgot_password.html", {"title": "Reset your password", "form": form}
    )


class ResetPassword(PasswordResetConfirmView):
    form_class = NewPasswordForm
    token_generator = reset_tokens
    template_name = "accounts/reset_password.html"
    title = "Choose a new password"

    def get_user(self, uidb64: str) -> Any:
        member = super().get_user(uidb64)
        return member if member and member.is_active else None

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return admin.site.each_context(self.request) | super().get_context_data(**kwargs)

    def render_to_response(self, context: dict[str, Any], **kwargs: Any) -> HttpResponse:
        return super().render_to_response(context, status=200 if context["validlink"] else 404, **kwargs)

    def form_valid(self, form: NewPasswordForm) -> HttpResponse:
        with transaction.atomic():
            member = form.save()
            SIGN_INS.forget_attempts(member.username)
            audit(Actor.of_user(member), "password reset", member)
        sign_in(self.request, member, "a reset link")
        return redirect("admin:index")
