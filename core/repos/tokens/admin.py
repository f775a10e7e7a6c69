from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from core.accounts.actors import actor_of, require_admin
from core.accounts.admin_base import AdminsOnly
from core.accounts.models import Role, Token
from core.pages.forms import Styled
from core.pages.once import once
from core.pages.rendering import render_page
from core.pages.templatetags.signbook import badge
from core.repos.models import Repository
from core.repos.tokens.services import issue_token, reach_of, revoke_token
from core.text.wording import count


class TokenForm(Styled, forms.ModelForm[Token]):
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=36500,
        help_text="Leave it empty for never.",
    )
    repositories = forms.ModelMultipleChoiceField(
        Repository.objects.all(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Choose none, and it sees every repository that is open to all members.",
    )

    class Meta:
        model = Token
        fields = ["name", "role"]


@admin.register(Token)
class TokenAdmin(AdminsOnly):
    empty_message = "Scripts, CI and agents sign in to the API with a token."
    list_display = ["name", "ending", "role", "reach", "state", "last_used_at", "expires_at"]
    list_filter = ["role", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "ending"]
    fields = [
        "name",
        "ending",
        "role",
        "reach",
        "state",
        "last_used_at",
        "expires_at",
        "created_by",
        "created_at",
    ]
    actions = ["revoke"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return Token.objects.prefetch_related("repositories", "member")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_administer_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Shows the secret in the reply itself: a redirect would have to store it on the way."""
        require_admin(actor_of(request))
        form, secret = TokenForm(request.POST or None), None
        if form.is_valid():
            data = form.cleaned_data
            with once(request, otherwise="admin:accounts_token_changelist"):
                _, secret = issue_token(
                    data["name"],
                    Role(data["role"]),
                    by=actor_of(request),
                    repositories=data["repositories"],
                    expires_at=timezone.now() + timedelta(days=data["days"]) if data["days"] else None,
                )
        return render_page(
            request, "repos/new_token.html", {"title": "New API token", "form": form, "secret": secret}
        )

    @admin.display(description="Repositories")
    def reach(self, token: Token) -> str:
        return reach_of(token)

    def state(self, token: Token) -> str:
        return (
            badge("active", "good")
            if token.is_usable
            else badge("revoked" if token.revoked_at else "expired")
        )

    @admin.action(description="Revoke", permissions=["administer"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        for token in tokens:
            revoke_token(token, by=actor_of(request))
        self.message_user(request, f"Revoked {count(len(tokens), 'token')}.")
