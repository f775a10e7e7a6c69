"""Forms that take secrets. A page never repeats a secret, so an error empties its field."""

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

EMPTIED = "emptied"


class AsksForSecretsAgain(forms.BaseForm):
    """Says which secrets an error has emptied, and is not valid until they are entered again.

    List the fields in `secrets`, and put `{{ form.emptied }}` at the top of the form.
    """

    secrets: tuple[str, ...] = ()

    def still_needs(self, name: str) -> bool:
        """Override it where another field can take a secret's place."""
        return True

    def emptied(self) -> SafeString:
        """The notice, and the hidden inputs that remember it."""
        fields = [self[name] for name in self.secrets if self.data.get(name) or self._is_missing(name)]
        return render_to_string("pages/emptied.html", {"fields": fields})

    def full_clean(self) -> None:
        super().full_clean()
        for name in filter(self._is_missing, self.secrets):
            self.add_error(name, "Enter it again.")

    def _is_missing(self, name: str) -> bool:
        was_emptied = f"{EMPTIED}-{name}" in self.data
        return was_emptied and not self.data.get(name, "").strip() and self.still_needs(name)
