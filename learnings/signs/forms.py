from typing import Any

from django import forms
from django.http import QueryDict

from core.pages.forms import KeepsOthersChanges, Styled
from core.repos.models import Repository, RepositoryQuerySet
from core.text.hidden import HIDDEN
from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import Confidence, Sign, SignQuerySet, Status
from learnings.signs.queries import search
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
    title = forms.CharField(max_length=LONGEST["title"], widget=forms.TextInput(attrs={"autofocus": True}))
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


class EditSignForm(KeepsOthersChanges, WordingForm):
    def __init__(self, sign: Sign, data: QueryDict | None = None) -> None:
        """Hidden characters could be neither seen nor deleted in a text box, so they are left out."""
        visible = {field: HIDDEN.sub("", text) for field, text in sign.values.items()}
        self.with_hidden = [field for field, text in sign.values.items() if text != visible[field]]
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
