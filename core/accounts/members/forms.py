"""Forms for members, invitations and groups. Pages, the API and commands all validate with these."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import Group
from django.db.models import Model, QuerySet
from django.forms.models import model_to_dict

from core.accounts.actors import SIGNBOOK
from core.accounts.models import Invitation, Team, User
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
            help_text="A group opens the repositories that are limited to it. At most one may be a team.",
        )

    def clean_groups(self) -> QuerySet[Group]:
        groups: QuerySet[Group] = self.cleaned_data["groups"]
        teams = [group.name for group in groups.filter(team__isnull=False)]
        if len(teams) > 1:
            raise forms.ValidationError(f"A person counts in one team. Choose one of: {', '.join(teams)}.")
        return groups


class MemberForm(WithGroups, EditForm[User]):
    """The username is not here: the audit trail and signs' histories know a member by it."""

    class Meta:
        model = User
        fields = ["role", "groups", "email", "first_name", "last_name", "runs_agents"]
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
    is_team = forms.BooleanField(
        label="This group is a team",
        required=False,
        help_text="Every member sees its spend, so a team of one shows that person's. "
        "Turning this off removes its budget, and takes its past sessions out of it.",
    )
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
            self.initial["is_team"] = is_team(self.instance)

    def clean(self) -> None:
        super().clean()
        if not self.cleaned_data.get("is_team"):
            return
        others = Team.objects.exclude(pk=self.instance.pk)
        taken = User.objects.filter(pk__in=self.cleaned_data.get("members", ()), groups__team__in=others)
        if places := sorted(taken.values_list("username", "groups__name")):
            said = ", ".join(f"{name} is in {team}" for name, team in places)
            self.add_error("members", f"A person counts in one team, and {said}. Take them out there first.")


def is_team(group: Group) -> bool:
    return hasattr(group, "team")


def member_form(member: User, values: Mapping[str, Any]) -> MemberForm:
    """Binds the form for the API or a command. Groups go by name, and a missing value stays as it is."""
    current = model_to_dict(member, MemberForm.Meta.fields) | {"role": member.effective_role}
    return MemberForm(current | _given(values), instance=member)


def invitation_form(values: Mapping[str, Any]) -> InvitationForm:
    return InvitationForm({"days": INVITATION_DAYS} | _given(values))


def group_form(group: Group, values: Mapping[str, Any]) -> GroupForm:
    current = {"name": group.name, "members": list(group.user_set.all()) if group.pk else []}
    return GroupForm(current | {"is_team": is_team(group)} | _given(values), instance=group)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in values.items() if value is not None}
    if "groups" in given:
        given["groups"] = group_keys(given["groups"])
    if "members" in given:
        given["members"] = _keys_of(User, "username", given["members"], "Give their username.")
    return given


def group_keys(names: Iterable[str]) -> list[int]:
    return _keys_of(Group, "name", names, "An admin makes groups under Administration → Groups.")


def _keys_of(model: type[Model], column: str, names: Iterable[str], way_out: str) -> list[int]:
    known = dict(model._default_manager.values_list(column, "pk"))
    if unknown := sorted(set(names) - set(known)):
        raise Refused(f"There is no {model._meta.verbose_name} called {', '.join(unknown)}. {way_out}")
    return [known[name] for name in names]


def _unused(email: str, member: User | None = None) -> str:
    others = User.objects.exclude(pk=member.pk) if member else User.objects.all()
    if email and (holder := others.filter(email__iexact=email).first()):
        raise forms.ValidationError(f"{holder} has this address already.")
    return email
