"""A repository's cascade rule, and whether it publishes."""

from collections.abc import Mapping

from django.forms import model_to_dict

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.pages.forms import require_valid
from core.repos.models import Repository
from learnings.recorder.files.publishing import schedule_publishing
from learnings.recorder.forms import SettingsForm
from learnings.recorder.models import Recorder
from learnings.recorder.records.storage import locked


def settings_of(repository: Repository) -> Recorder:
    """The defaults, unsaved, if the repository has recorded nothing yet."""
    return Recorder.objects.filter(repository=repository).first() or Recorder(repository=repository)


def configure(repository: Repository, changes: Mapping[str, object], *, by: Actor) -> Recorder:
    """A setting that is left out, or None, keeps its value."""
    require_admin(by)
    with locked(repository) as recorder:
        stated = {name: value for name, value in changes.items() if value is not None}
        form = SettingsForm(model_to_dict(recorder) | stated, instance=recorder)
        require_valid(form)
        if form.has_changed():
            form.save()
            note = ", ".join(f"{name}: {form.cleaned_data[name]}" for name in form.changed_data)
            audit(by, "recorder settings changed", repository, repository=repository, note=note)
            schedule_publishing(recorder)
    return recorder
