"""A connection's settings. Pages, the API and commands all validate with this form."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms

from core.accounts.encryption import seal
from core.pages.forms import AsksForSecretsAgain, EditForm, Styled
from core.repos.forms import SecretTextarea
from core.repos.github.models import Connection
from core.repos.github.rest import hosts

SECRETS = ("token", "private_key", "webhook_secret")
LOGIN = re.compile(r"[\w.-]+(?:\[bot\])?")


def _secret(label: str, help_text: str) -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class ConnectionForm(Styled, AsksForSecretsAgain, EditForm[Connection]):
    secrets = SECRETS

    token = _secret("Personal token", "A fine-grained token, or a classic one with the repo scope.")
    private_key = forms.CharField(
        label="App private key",
        required=False,
        widget=SecretTextarea(attrs={"rows": 3}),
        help_text="The whole .pem file that GitHub gave you.",
    )
    webhook_secret = _secret("Webhook secret", "The long random text that you also give GitHub.")

    class Meta:
        model = Connection
        fields = ["url", "name", "app_id", "trusted_authors"]
        help_texts = {
            "url": "https://github.com, or the address of your Enterprise Server.",
            "name": "Used in commands. Leave it empty to take it from the address.",
            "app_id": "The App ID or client ID from the App's settings.",
            "trusted_authors": "Logins whose cost comments count, besides github-actions[bot] and the "
            "member who opened the pull request.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].required = False
        for name in SECRETS:
            if getattr(self.instance, f"sealed_{name}"):
                self.fields[name].help_text = "One is stored. Leave this empty to keep it."

    def still_needs(self, name: str) -> bool:
        return name != ("token" if self.data.get("app_id") else "private_key")

    def clean_url(self) -> str:
        try:
            url = hosts.web_url(self.cleaned_data["url"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error
        if self.instance.pk and url != self.instance.url:
            raise forms.ValidationError("Credentials never move to another server. Add a connection for it.")
        return url

    def clean_token(self) -> str:
        token: str = self.cleaned_data["token"]
        if not re.fullmatch(r"[!-~]*", token):
            raise forms.ValidationError("A token is one word. Copy it again.")
        return token

    def clean_trusted_authors(self) -> str:
        logins = self.cleaned_data["trusted_authors"].replace(",", " ").replace("@", " ").split()
        if wrong := [login for login in logins if not LOGIN.fullmatch(login)]:
            raise forms.ValidationError(f"{wrong[0]} is not a GitHub login.")
        return " ".join(logins)

    def clean(self) -> dict[str, Any]:
        data, connection = self.cleaned_data, self.instance
        if self.errors:
            return data
        data["name"] = data["name"] or urlsplit(data["url"]).hostname
        if data["token"] and data["app_id"]:
            self.add_error("token", "Give a personal token or an App ID, not both.")
        elif data["app_id"] and not (data["private_key"] or connection.sealed_private_key):
            self.add_error("private_key", "An App needs its private key.")
        elif data["private_key"] and not data["app_id"]:
            self.add_error("app_id", "A private key needs its App ID.")
        else:
            self._seal_secrets()
        return super().clean() or data

    def _seal_secrets(self) -> None:
        for name in SECRETS:
            if self.cleaned_data[name]:
                setattr(self.instance, f"sealed_{name}", seal(self.cleaned_data[name]))
        setattr(self.instance, "sealed_token" if self.cleaned_data["app_id"] else "sealed_private_key", "")
