"""Base classes for forms: the admin's look, edits by two people at once, and fields that take secrets."""

import json
import re
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

from django import forms
from django.db import transaction
from django.db.models import Model
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from unfold import widgets

from core.errors import NotFound, OutOfDate, Refused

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


SHOWN = "shown"

Value = str | bool | list[str]
M = TypeVar("M", bound=Model)


class KeepsOthersChanges(forms.BaseForm):
    """Takes only the fields that the person changed, and shows a conflict on a field that both changed.

    The page sends back the values that it showed, in `{{ form.shown }}`. Bind the form with the current
    values as its `instance` or `initial`. A field that the person left alone then takes the current value.
    """

    def shown(self) -> SafeString:
        """The hidden input. After a conflict it holds the other person's value, so saving again wins."""
        values = {field.name: _comparable(field, field.initial) for field in self}
        return forms.HiddenInput().render(SHOWN, json.dumps(values))

    @cached_property
    def changed_data(self) -> list[str]:
        return [f.name for f in self._editable() if _comparable(f, f.data) != _comparable(f, f.initial)]

    @property
    def changes(self) -> dict[str, Any]:
        """The cleaned values of the fields that the person changed."""
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def full_clean(self) -> None:
        conflicts = self._merge_with_current()
        super().full_clean()
        for field in conflicts:
            self.add_error(
                field.name,
                f"While you were editing, somebody changed this to: {_describe_current(field)}\n"
                "Nothing was saved. Save again to replace that with what is above.",
            )

    def _editable(self) -> list[forms.BoundField]:
        return [field for field in self if not field.field.disabled]

    def _merge_with_current(self) -> list[forms.BoundField]:
        """Puts the current value into each untouched field, and returns the fields in conflict."""
        shown = _read_shown(self.data.get(SHOWN, ""))
        if not shown:
            return []
        data: Any = deepcopy(self.data)
        conflicts = []
        for field in (field for field in self._editable() if field.name in shown):
            typed, current = _comparable(field, field.data), _comparable(field, field.initial)
            if typed == shown[field.name]:
                data.setlist(field.html_name, current if isinstance(current, list) else [str(current)])
            elif current not in (typed, shown[field.name]):
                conflicts.append(field)
        self.data = data
        return conflicts


class EditForm(KeepsOthersChanges, forms.ModelForm[M]):
    """A model form that also keeps a change made between its validation and its save."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._loaded = deepcopy(_columns(self.instance))

    @transaction.atomic
    def save_changes(self) -> M:
        """Writes the columns that differ from when the form was built, and the changed many-to-many fields.

        That includes columns which `clean` or a service has set on the instance. A new instance is inserted.
        """
        instance = self.instance
        if instance._state.adding:
            return self.save()
        changed = {name: value for name, value in _columns(instance).items() if value != self._loaded[name]}
        stored = type(instance)._default_manager.select_for_update(no_key=True).filter(pk=instance.pk).first()
        if stored is None:
            raise NotFound(f"{instance} was removed while you were editing it.")
        for name, value in changed.items():
            if getattr(stored, name) not in (self._loaded[name], value):
                raise OutOfDate(f"Somebody changed {name} of {stored} just now, so nothing was saved.")
        instance.save(update_fields=list(changed))
        for field in instance._meta.many_to_many:
            if field.name in self.changed_data:
                field.save_form_data(instance, self.cleaned_data[field.name])
        instance.refresh_from_db()
        return instance


def _columns(instance: Model) -> dict[str, Any]:
    return {field.attname: getattr(instance, field.attname) for field in instance._meta.concrete_fields}


def _read_shown(text: str) -> dict[str, Value]:
    """Empty for a script, which sends no such input."""
    try:
        shown = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return shown if isinstance(shown, dict) else {}


def _comparable(field: forms.BoundField, value: Any) -> Value:
    """The value as a browser sends it back, so that an untouched field equals what was shown."""
    widget, value = field.field.widget, field.field.prepare_value(value)
    if isinstance(widget, forms.CheckboxInput):
        return bool(field.field.to_python(value))
    if isinstance(field.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
        return sorted(str(item) for item in value or [])
    line_end = "\n" if isinstance(widget, forms.Textarea) else ""
    return re.sub(r"\r\n?|\n", line_end, "" if value is None else str(value)).strip()


def _describe_current(field: forms.BoundField) -> str:
    value = _comparable(field, field.initial)
    if isinstance(value, bool):
        return "on" if value else "off"
    labels = {str(key): str(label) for key, label in getattr(field.field, "choices", [])}
    items = value if isinstance(value, list) else [value]
    return ", ".join(f"“{labels.get(item, item)}”" for item in items if item) or "nothing"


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
