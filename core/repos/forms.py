"""A repository's settings. Pages, the API and commands all validate with this form."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from django import forms

from core.accounts.encryption import seal
from core.errors import Refused
from core.pages.forms import AsksForSecretsAgain, EditForm, Styled
from core.repos.git.addresses import GitAddress, parse_address
from core.repos.git.signing import public_half
from core.repos.models import Repository, WriteMode
from core.repos.remotes import allowed_address

AUTOMATIC_MODE = ("", "A pull request on GitHub, a branch elsewhere")


class SecretTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        """Never sent back to the browser, not even with an error."""


class RepositoryForm(Styled, AsksForSecretsAgain, EditForm[Repository]):
    secrets = ("token", "ssh_key", "signing_key")

    token = forms.CharField(
        label="HTTPS token",
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="For a private repository. To write, it needs permission to push.",
    )
    ssh_key = forms.CharField(
        label="SSH private key",
        required=False,
        widget=SecretTextarea(attrs={"rows": 3}),
        help_text="Without a passphrase.",
    )
    forget_credentials = forms.BooleanField(label="Forget the stored credentials", required=False)
    signing_key = forms.CharField(
        label="SSH key that signs commits",
        required=False,
        widget=SecretTextarea(attrs={"rows": 3}),
        help_text="The private key, without a passphrase. Add its public half to the host as a signing key.",
    )
    forget_signing_key = forms.BooleanField(label="Stop signing, and forget the key", required=False)

    class Meta:
        model = Repository
        fields = [
            *("url", "name", "write_mode", "default_branch", "sync_minutes"),
            *("known_hosts", "restricted", "groups", "trust_file_approvals", "forbid_self_approval"),
            *("commit_prefix", "sign_style"),
        ]
        widgets = {"known_hosts": forms.Textarea(attrs={"rows": 3}), "groups": forms.CheckboxSelectMultiple}
        help_texts = {
            "url": "https://host/team/app.git, git@host:team/app.git, or a folder on this machine.",
            "name": "Used in commands and URLs. Leave it empty to take it from the URL.",
            "write_mode": "Signbook writes only after a person's decision, never on connecting or syncing.",
            "default_branch": "Leave it empty to ask the repository.",
        }
        field_classes = {"commit_prefix": partial(forms.CharField, strip=False)}
        error_messages = {
            "name": {"unique": "A repository of this name already exists. Give this one another."}
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored_address_and_credentials = self.instance.address_and_credentials
        self.fields["name"].required = self.fields["write_mode"].required = False
        self.fields["sign_style"].required = False
        if self.instance.pk is None:
            self.fields["write_mode"].choices = [AUTOMATIC_MODE, *WriteMode.choices]
            self.initial["write_mode"] = ""
        if not (self.instance.sealed_token or self.instance.sealed_ssh_key):
            del self.fields["forget_credentials"]
        if not self.instance.sealed_signing_key:
            del self.fields["forget_signing_key"]
        for name in self.secrets:
            if getattr(self.instance, f"sealed_{name}"):
                self.fields[name].help_text = "One is stored. Leave this empty to keep it."

    def still_needs(self, name: str) -> bool:
        """An HTTPS URL needs no SSH key, and an SSH URL no token."""
        transport = self.address.transport if "url" in getattr(self, "cleaned_data", {}) else None
        return name == "signing_key" or transport in (None, "http" if name == "token" else "ssh")

    def clean_url(self) -> str:
        typed = self.cleaned_data["url"]
        # What was typed may hold a token, so the page gets back only what is known to hold none.
        self.data = self.data.copy()  # type: ignore[attr-defined]
        try:
            self.address = allowed_address(typed)
        except Refused as refusal:
            self.data["url"] = "" if "@" in typed else typed
            raise forms.ValidationError(str(refusal)) from refusal
        self.data["url"] = self.address.url
        if checkout := _checkout_around(self.address):
            raise forms.ValidationError(
                f"{self.address.url} is inside the checkout {checkout}. Connect that."
            )
        return self.address.url

    def clean_token(self) -> str:
        token: str = self.cleaned_data["token"]
        if not token.isprintable():
            raise forms.ValidationError("A token is one line of text.")
        return token

    def clean_ssh_key(self) -> str:
        key: str = self.cleaned_data["ssh_key"]
        if key and "PRIVATE KEY-----" not in key:
            raise forms.ValidationError("This is not a private key. Give the file without .pub.")
        return key

    def clean_signing_key(self) -> str:
        key: str = self.cleaned_data["signing_key"]
        try:
            self.signing_public_key = public_half(key) if key else ""
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return key

    def clean_commit_prefix(self) -> str:
        prefix: str = self.cleaned_data["commit_prefix"]
        if not prefix.isprintable():
            raise forms.ValidationError("A prefix is one line of text.")
        return prefix

    def clean_sign_style(self) -> str:
        return self.cleaned_data["sign_style"] or self.instance.sign_style

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "signing_key" in data and (data["signing_key"] or data.get("forget_signing_key")):
            self.instance.sealed_signing_key = seal(data["signing_key"])
            self.instance.signing_public_key = self.signing_public_key
        if "url" not in data:
            return data
        if "name" in data:
            data["name"] = data["name"] or self.address.suggested_name
        if "write_mode" in data:
            data["write_mode"] = data["write_mode"] or WriteMode.BRANCH
        if data.get("write_mode") == WriteMode.PUSH and self.address.is_working_checkout:
            self.add_error(
                "write_mode",
                f"{self.address.url} is a working checkout, and git does not push into a checked-out branch. "
                "Use the write mode “branch”, or connect the remote that it pushes to.",
            )
        if data.get("groups") and not data.get("restricted"):
            self.add_error("restricted", "Groups have no effect while the repository is open to everyone.")
        if data.get("forbid_self_approval") and data.get("trust_file_approvals"):
            self.add_error(
                "forbid_self_approval",
                "While approvals in the backlog are trusted, an author can approve there. Choose one.",
            )
        self._set_credentials(self.address)
        return super().clean() or data

    def _set_credentials(self, address: GitAddress) -> None:
        data, repository = self.cleaned_data, self.instance
        moved = bool(repository.url) and parse_address(repository.url).origin != address.origin
        if moved or data.get("forget_credentials"):
            # Stored credentials never follow the URL to another server.
            repository.sealed_token = repository.sealed_ssh_key = repository.token_user = ""
        repository.token_user = address.user or repository.token_user
        for name, secret, transport in (
            ("token", data.get("token") or address.token, "http"),
            ("ssh_key", data.get("ssh_key"), "ssh"),
        ):
            if secret and address.transport != transport:
                self.add_error(
                    name, f"This is used only with an {'HTTPS' if transport == 'http' else 'SSH'} URL."
                )
            elif secret:
                setattr(repository, f"sealed_{name}", seal(secret))


def _checkout_around(address: GitAddress) -> Path | None:
    """The checkout that a folder lies inside, if it is not a repository itself."""
    folder = Path(address.url)
    with suppress(OSError):
        is_folder = address.transport == "local" and folder.is_dir()
        if is_folder and not any((folder / name).exists() for name in (".git", "HEAD")):
            return next((parent for parent in folder.parents if (parent / ".git").exists()), None)
    return None
