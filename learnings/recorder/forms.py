from typing import Any

from django import forms
from django.http import QueryDict

from core.pages.forms import KeepsOthersChanges, Styled
from learnings.recorder.formats.schema import MAX_NAME, Classification, Resolution
from learnings.recorder.models import CATEGORY_CHOICES, DESCRIPTION, Pattern, PatternState, Record, Recorder
from learnings.recorder.patterns.search import PatternSearch

# With bounds, the browser sends no half-typed year.
DAY = {"type": "date", "min": "1970-01-01", "max": "2999-12-31"}


class SettingsForm(Styled, KeepsOthersChanges, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Recorder
        fields = ["threshold", "window_stories", "window_minutes", "action", "hook_action", "publish"]


class ClassificationForm(Styled, KeepsOthersChanges, forms.Form):
    """Classifies a record, or describes a pattern."""

    pattern = forms.CharField(
        label="Pattern name",
        max_length=MAX_NAME,
        required=False,
        help_text="Failures with one name belong together.",
    )
    category = forms.ChoiceField(choices=[("", "Not stated"), *CATEGORY_CHOICES], required=False)
    preventable = forms.NullBooleanField(
        required=False, widget=forms.Select(choices=[("", "Not stated"), (True, "Yes"), (False, "No")])
    )
    prevention_rule = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))

    suggests = False
    """It starts from the suggested category, so sending it unchanged states that."""

    @classmethod
    def of_pattern(cls, pattern: Pattern, data: QueryDict | None = None) -> "ClassificationForm":
        return cls(data, initial=forms.model_to_dict(pattern, DESCRIPTION) | {"pattern": pattern.name})

    @classmethod
    def of_record(
        cls, record: Record, data: QueryDict | None = None, *, suggest: bool = False
    ) -> "ClassificationForm":
        counted = record.counted_classification
        suggested = {"category": record.pattern.suggested_category} if suggest else {}
        form = cls(data, initial=suggested | counted, auto_id=f"record-{record.pk}-%s")
        form.suggests = suggest and "category" not in counted
        form.fields["pattern"].widget.attrs["list"] = "pattern-names"
        return form

    def classification(self) -> Classification:
        """Holds only the fields that the person changed or confirmed."""
        category = self.cleaned_data["category"]
        confirmed = {"category": category} if self.suggests and category else {}
        return Classification.model_validate(self.changes | confirmed)


class PatternFilter(forms.Form):
    q = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search patterns"}))
    category = forms.ChoiceField(required=False, choices=[("", "Any category"), *CATEGORY_CHOICES])
    state = forms.ChoiceField(required=False, choices=[("", "Any state but muted"), *PatternState.choices])
    order = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Most sessions"),
            ("failures", "Most failures"),
            ("recent", "Last seen"),
            ("new", "First seen"),
        ],
    )
    since = forms.DateField(required=False, widget=forms.DateInput(DAY))
    until = forms.DateField(required=False, widget=forms.DateInput(DAY))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            label = "Search" if name == "q" else name.capitalize()
            field.widget.attrs |= {"class": "sb-input", "aria-label": label}

    def search(self, *, protocol_error: bool | None) -> PatternSearch:
        """The page ranks by sessions unless told otherwise, and a search by words finds any pattern."""
        asked = self.cleaned_data
        order = {"": "sessions", "failures": ""}.get(asked["order"], asked["order"])
        chosen = {"order": order, "protocol_error": None if asked["q"] else protocol_error}
        return PatternSearch.model_validate(asked | chosen)


class ResolutionForm(Styled, forms.Form):
    action = forms.CharField(label="What was done", widget=forms.Textarea({"rows": 2}))
    success = forms.BooleanField(label="It worked", required=False, initial=True)

    def resolution(self) -> Resolution:
        return Resolution.model_validate(self.cleaned_data)
