from typing import Any

from django import forms
from unfold import widgets

from core.errors import Refused

CLASSES = (
    (forms.CheckboxInput, widgets.CHECKBOX_CLASSES),
    (forms.CheckboxSelectMultiple, widgets.CHECKBOX_CLASSES),
    (forms.RadioSelect, widgets.RADIO_CLASSES),
    (forms.Select, widgets.SELECT_CLASSES),
    (forms.Textarea, widgets.TEXTAREA_CLASSES),
    (forms.Widget, widgets.INPUT_CLASSES),
)


class Styled(forms.BaseForm):
    """Gives a form outside the admin the admin's look. Render it with pages/fields.html."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field.widget, forms.CheckboxSelectMultiple):
                field.widget = widgets.UnfoldAdminCheckboxSelectMultipleWidget(choices=field.widget.choices)
            else:
                classes = next(classes for kind, classes in CLASSES if isinstance(field.widget, kind))
                field.widget.attrs["class"] = " ".join(classes)


def require_valid(form: forms.BaseForm) -> None:
    """Lets the API and commands validate with the form that the page uses."""
    if not form.is_valid():
        raise Refused(
            " ".join(
                f"{name}: {message}" if name in form.fields else str(message)
                for name, messages in form.errors.items()
                for message in messages
            )
        )
