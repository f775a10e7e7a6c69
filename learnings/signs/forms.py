from collections.abc import Mapping
from typing import Any

from django import forms

from core.pages.forms import KeepsOthersChanges, Styled
from core.repos.models import Repository, RepositoryQuerySet
from core.text.hidden import HIDDEN
from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import CORRECTION_FIELDS, Confidence, Sign, SignQuerySet, Status
from learnings.signs.queries import search
from learnings.signs.review.adding import starting_values
from learnings.signs.review.fields import LONGEST

WAITING, OUTSTANDING, ALL = "waiting", "outstanding", "all"


class QueueFilter(forms.Form):
    """The queue's filters, read from the URL. An invalid value is ignored."""

    q = forms.CharField(required=False, max_length=200)
    repo = forms.CharField(required=False)
    confidence = forms.ChoiceField(required=False, choices=Confidence.choices)
    show = forms.ChoiceField(
        required=False,
        choices=[
            (WAITING, "Waiting for review"),
            (OUTSTANDING, "Not applied yet"),
            *Status.choices[1:],
            (ALL, "All"),
        ],
    )

    @property
    def chosen(self) -> dict[str, str]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def apply(self, signs: SignQuerySet) -> SignQuerySet:
        chosen = self.chosen
        lookups = {"repo": "repository__name", "confidence": "confidence"}
        signs = signs.filter(**{lookup: chosen[name] for name, lookup in lookups.items() if name in chosen})
        signs = search(signs, chosen.get("q", "")).best_evidenced_first()
        show = chosen.get("show", WAITING)
        if show == WAITING:
            return signs.waiting()
        if show == OUTSTANDING:
            return signs.outstanding()
        return signs if show == ALL else signs.filter(status=show)


class WordingForm(Styled, forms.Form):
    title = forms.CharField(max_length=LONGEST["title"])
    problem = forms.CharField(
        max_length=LONGEST["problem"], widget=forms.Textarea(attrs={"rows": 4}), help_text="What went wrong."
    )
    solution = forms.CharField(
        max_length=LONGEST["solution"],
        widget=forms.Textarea(attrs={"rows": 8}),
        help_text="What to do instead. Markdown is fine.",
    )
    target = forms.CharField(
        max_length=LONGEST["target"],
        initial=ROOT_FILE,
        help_text="A subfolder's file loads only when agents read there. Commands belong at the root.",
    )
    confidence = forms.ChoiceField(choices=Confidence.choices, initial=Confidence.MEDIUM)
    old_text = forms.CharField(
        required=False,
        max_length=LONGEST["old_text"],
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false"}),
        help_text="Whole lines, exactly as the target has them. If they change first, the sign is held back.",
    )
    new_text = forms.CharField(
        required=False,
        max_length=LONGEST["new_text"],
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false"}),
        help_text="What the file will say in their place. Leave it empty to remove them.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_text" if self.is_correction else "title"].widget.attrs["autofocus"] = True

    @property
    def is_correction(self) -> bool:
        return any((self.data if self.is_bound else self.initial).get(field) for field in CORRECTION_FIELDS)


class EditSignForm(KeepsOthersChanges, WordingForm):
    initial: dict[str, Any]

    def __init__(self, sign: Sign, data: Mapping[str, Any] | None = None) -> None:
        """Hidden characters could be neither seen nor deleted in a text box, so they are left out."""
        values = starting_values(sign) if sign.status == Status.APPLIED else sign.values
        visible = {field: HIDDEN.sub("", text) for field, text in values.items()}
        visible["old_text"] = values["old_text"]  # It has to match the file.
        self.with_hidden = [field for field, text in values.items() if text != visible[field]]
        super().__init__(data, initial=visible | {"target": sign.found_in or visible["target"] or sign.path})

    @property
    def changes(self) -> dict[str, Any]:
        return super().changes | {field: self.cleaned_data[field] for field in self.with_hidden}


class NewSignForm(WordingForm):
    repository = forms.ModelChoiceField(Repository.objects.none(), to_field_name="name", empty_label=None)
    field_order = ["repository"]

    def __init__(self, *args: Any, repositories: RepositoryQuerySet, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["repository"].queryset = repositories  # type: ignore[attr-defined]
