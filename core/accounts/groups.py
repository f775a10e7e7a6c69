from django.contrib.auth.models import Group
from django.db import transaction

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.forms import GroupForm
from core.accounts.members import admins
from core.accounts.models import Invitation
from core.pages.forms import require_valid


@transaction.atomic
def save_group(form: GroupForm, *, by: Actor) -> Group:
    require_admin(by)
    require_valid(form)
    group, is_new = form.instance, form.instance.pk is None
    form.save_changes()
    if "members" in form.changes:
        group.user_set.set(form.changes["members"])
    members = group.user_set.order_by("username")
    renamed = f"It was called {form.initial['name']}. " if "name" in form.changed_data and not is_new else ""
    note = f"{renamed}Members: {', '.join(map(str, members)) or 'none'}."
    audit(by, "group added" if is_new else "group changed", group, note=note)
    return group


def losses_from_deleting(group: Group, *, by: Actor) -> list[str]:
    """Says who would no longer see which repository, a sentence each."""
    require_admin(by)
    members = group.user_set.filter(is_active=True).exclude(pk__in=admins()).order_by("username")
    losses = []
    for repository in group.repositories.filter(restricted=True):
        other_groups = repository.groups.exclude(pk=group.pk)
        if losing := members.exclude(groups__in=other_groups):
            losses.append(f"Access to {repository} ends for {', '.join(map(str, losing))}.")
        if not other_groups:
            losses.append(f"No other group has {repository}, which leaves it to admins.")
    if invited := Invitation.objects.open().filter(groups=group):
        losses.append(f"These open invitations no longer give the group: {', '.join(map(str, invited))}.")
    return losses or ["Nobody loses access to a repository."]


@transaction.atomic
def delete_group(group: Group, *, by: Actor) -> list[str]:
    """Returns who lost what. A repository that was limited to the group stays limited."""
    losses = losses_from_deleting(group, by=by)
    audit(by, "group deleted", group, note=" ".join(losses))
    group.delete()
    return losses
