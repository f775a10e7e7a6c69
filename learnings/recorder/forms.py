from django import forms
from django.http import QueryDict

from core.pages.forms import KeepsOthersChanges, Styled
from learnings.recorder.formats.schema import MAX_NAME, Classification, Resolution
from learnings.recorder.models import CATEGORY_CHOICES, DESCRIPTION, Pattern, Record, Recorder

# With bounds, the browser sends no half-typed year.
DAY = {"class": "sb-input", "type": "date", "min": "1970-01-01", "max": "2999-12-31"}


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


class DaysForm(forms.Form):
    since = forms.DateField(required=False, widget=forms.DateInput(DAY))
    until = forms.DateField(required=False, widget=forms.DateInput(DAY))


class ResolutionForm(Styled, forms.Form):
    action = forms.CharField(label="What was done", widget=forms.Textarea({"rows": 2}))
    success = forms.BooleanField(label="It worked", required=False, initial=True)

    def resolution(self) -> Resolution:
        return Resolution.model_validate(self.cleaned_data)
