"""Forms for members, invitations and groups. Pages, the API and commands all validate with these."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group
from django.db.models import Model
from django.forms.models import model_to_dict

from core.accounts.actors import SIGNBOOK
from core.accounts.models import Invitation, User
from core.errors import Refused
from core.pages.forms import EditForm, Styled

INVITATION_DAYS = 7


class NewAccountForm(Styled, UserCreationForm[User]):
    """Asks for no e-mail address: single sign-on finds members by it, so only an admin may set it."""

    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}

    def clean_username(self) -> str:
        if self.cleaned_data["username"].casefold() == SIGNBOOK.name.casefold():
            raise forms.ValidationError("The audit trail uses this name for Signbook itself.")
        return super().clean_username()


class WithGroups(Styled):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        groups = Group.objects.order_by("name")
        self.fields["groups"] = forms.ModelMultipleChoiceField(
            groups,
            required=False,
            widget=self.fields["groups"].widget if groups else forms.MultipleHiddenInput,
            help_text="A group opens the repositories that are limited to it.",
        )


class MemberForm(WithGroups, EditForm[User]):
    """The username is not here: the audit trail and signs' histories know a member by it."""

    class Meta:
        model = User
        fields = ["role", "groups", "email", "first_name", "last_name"]
        widgets = {"groups": forms.CheckboxSelectMultiple}
        labels = {"email": "E-mail address"}
        help_texts = {"email": "Whoever controls this address can reset the password, or use single sign-on."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["role"] = self.instance.effective_role

    def clean_email(self) -> str:
        return (
            _unused(self.cleaned_data["email"], self.instance)
            if "email" in self.changed_data
            else self.instance.email
        )


class InvitationForm(WithGroups, forms.ModelForm[Invitation]):
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=90, initial=INVITATION_DAYS
    )

    class Meta:
        model = Invitation
        fields = ["email", "role", "groups"]
        widgets = {"groups": forms.CheckboxSelectMultiple}
        help_texts = {"email": "Optional. It becomes the member's address, for password resets."}

    def clean_email(self) -> str:
        return _unused(self.cleaned_data["email"])


class GroupForm(Styled, EditForm[Group]):
    members = forms.ModelMultipleChoiceField(
        User.objects.order_by("username"), required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Group
        fields = ["name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["members"] = list(self.instance.user_set.all())


def member_form(member: User, values: Mapping[str, Any]) -> MemberForm:
    """Binds the form for the API or a command. Groups go by name, and a missing value stays as it is."""
    current = model_to_dict(member, MemberForm.Meta.fields) | {"role": member.effective_role}
    return MemberForm(current | _given(values), instance=member)


def invitation_form(values: Mapping[str, Any]) -> InvitationForm:
    return InvitationForm({"days": INVITATION_DAYS} | _given(values))


def group_form(group: Group, values: Mapping[str, Any]) -> GroupForm:
    current = {"name": group.name, "members": list(group.user_set.all()) if group.pk else []}
    return GroupForm(current | _given(values), instance=group)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in values.items() if value is not None}
    for name, model, column in (("groups", Group, "name"), ("members", User, "username")):
        if name in given:
            given[name] = _keys_of(model, column, given[name])
    return given


def _keys_of(model: type[Model], column: str, names: Iterable[str]) -> list[int]:
    known = dict(model._default_manager.values_list(column, "pk"))
    if unknown := sorted(set(names) - set(known)):
        raise Refused(f"There is no {model._meta.verbose_name} called {', '.join(unknown)}.")
    return [known[name] for name in names]


def _unused(email: str, member: User | None = None) -> str:
    others = User.objects.exclude(pk=member.pk) if member else User.objects.all()
    if email and (holder := others.filter(email__iexact=email).first()):
        raise forms.ValidationError(f"{holder} has this address already.")
    return email
