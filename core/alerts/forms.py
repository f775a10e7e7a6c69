"""A channel's settings. Pages, the API and commands all validate with this form."""

import re
from typing import Any

from django import forms
from django.core.validators import validate_email

from core.accounts.encryption import seal
from core.alerts.models import Channel, Kind, Topic
from core.alerts.transports.http import parse_url
from core.errors import Refused
from core.pages.forms import AsksForSecretsAgain, EditForm, Styled
from core.repos.models import Repository

SHORTEST_SECRET = 16
NEEDS: dict[str, list[str]] = {
    Kind.SLACK: ["url"],
    Kind.EMAIL: ["recipients"],
    Kind.WEBHOOK: ["url", "secret"],
}


def _hidden() -> forms.PasswordInput:
    return forms.PasswordInput(attrs={"autocomplete": "new-password"})


class ChannelForm(Styled, AsksForSecretsAgain, EditForm[Channel]):
    secrets = ("url", "secret")

    url = forms.CharField(
        label="URL", required=False, widget=_hidden(), help_text="It is stored encrypted, and never shown."
    )
    secret = forms.CharField(
        label="Signing secret",
        required=False,
        min_length=SHORTEST_SECRET,
        widget=_hidden(),
        help_text="A long random text that you also give the receiver.",
    )
    topics = forms.MultipleChoiceField(
        label="Tell it when", choices=Topic.choices, widget=forms.CheckboxSelectMultiple
    )
    repositories = forms.ModelMultipleChoiceField(
        Repository.objects.all(), label="Or only these", required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Channel
        fields = ["name", "kind", "recipients", "topics", "all_repositories", "repositories", "paused"]
        widgets = {"recipients": forms.TextInput}
        help_texts = {
            "name": "Letters, digits and hyphens, such as platform-team.",
            "recipients": "E-mail addresses, with commas between them.",
            "all_repositories": "Also those limited to groups, and those connected later.",
            "paused": "Nothing is raised or sent until you resume it.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["topics"] = self.instance.topics or Topic.values
        for name in ("url", "secret"):
            if getattr(self.instance, f"sealed_{name}"):
                self.fields[name].help_text = "One is stored. Leave this empty to keep it."

    def still_needs(self, name: str) -> bool:
        return name in NEEDS.get(self.data.get("kind", ""), [])

    def clean_kind(self) -> str:
        kind: str = self.cleaned_data["kind"]
        if self.instance.pk and kind != self.instance.kind:
            raise forms.ValidationError("A channel keeps its kind. Add another one.")
        return kind

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url:
            try:
                parse_url(url)
            except Refused as refusal:
                raise forms.ValidationError(str(refusal)) from refusal
        return url

    def clean_recipients(self) -> str:
        recipients = re.findall(r"[^\s,;]+", self.cleaned_data["recipients"])
        for recipient in recipients:
            try:
                validate_email(recipient)
            except forms.ValidationError as error:
                raise forms.ValidationError(f"{recipient} is not an e-mail address.") from error
        return ", ".join(dict.fromkeys(recipients))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        if data["all_repositories"] == bool(data["repositories"]):
            self.add_error("all_repositories", "Choose either all repositories or some of them.")
        needed = NEEDS[data["kind"]]
        for name in ("url", "secret", "recipients"):
            if name not in needed:
                data[name] = ""
            elif not (data[name] or getattr(self.instance, f"sealed_{name}", "")):
                self.add_error(name, f"A channel of the kind {data['kind']} needs this.")
        if not self.errors:
            self._seal_secrets()
        return super().clean() or data

    def _seal_secrets(self) -> None:
        if url := self.cleaned_data["url"]:
            self.instance.sealed_url, self.instance.host = seal(url), parse_url(url).host
            self.instance.wait_until = None
        if secret := self.cleaned_data["secret"]:
            self.instance.sealed_secret = seal(secret)
