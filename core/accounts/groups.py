from django.contrib.auth.models import Group
from django.db import transaction

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.forms import GroupForm
from core.pages.forms import require_valid


@transaction.atomic
def save_group(form: GroupForm, *, by: Actor) -> Group:
    require_admin(by)
    require_valid(form)
    group, is_new = form.instance, form.instance.pk is None
    group.save()
    members = form.cleaned_data["members"]
    group.user_set.set(members)
    renamed = f"It was called {form.initial['name']}. " if "name" in form.changed_data and not is_new else ""
    note = f"{renamed}Members: {', '.join(map(str, members)) or 'none'}."
    audit(by, "group added" if is_new else "group changed", group, note=note)
    return group


@transaction.atomic
def delete_group(group: Group, *, by: Actor) -> None:
    """A repository that was limited to it stays limited."""
    require_admin(by)
    audit(by, "group deleted", group)
    group.delete()
