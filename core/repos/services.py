"""Connecting, changing and removing repositories."""

import shutil
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.forms.models import model_to_dict

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit, audit_rename
from core.errors import OutOfDate
from core.jobs.models import Job, State
from core.pages.forms import require_valid
from core.repos.forms import RepositoryForm
from core.repos.git.addresses import GitAddress
from core.repos.git.mirror import list_heads
from core.repos.github.links import relink, store_link
from core.repos.github.models import Connection, link_of
from core.repos.models import Repository, WriteMode
from core.repos.publish.state import resume_publish
from core.repos.remotes import mirror_folder, remote_of
from core.repos.sync.services import find_default_branch

CONNECTION_FIELDS = {"url", "default_branch", "token", "ssh_key", "known_hosts", "forget_credentials"}


def form_for(values: Mapping[str, Any], repository: Repository | None = None) -> RepositoryForm:
    """The settings form as a script fills it: whatever is None or left out stays as it is."""
    repository = repository or Repository(write_mode="")
    given = {name: value for name, value in values.items() if value is not None}
    return RepositoryForm(model_to_dict(repository, RepositoryForm.Meta.fields) | given, instance=repository)


def free_name(address: GitAddress) -> str:
    taken = set(Repository.objects.values_list("name", flat=True))
    names = (address.suggested_name, *(f"{address.suggested_name}-{n}" for n in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def save_repository(form: RepositoryForm, *, by: Actor, github: Connection | None = None) -> Repository:
    """Connects a repository or changes its settings. Nothing is stored unless the remote answers."""
    require_admin(by)
    require_valid(form)
    repository, is_new = form.instance, form.instance.pk is None
    reconnects = is_new or github or CONNECTION_FIELDS.intersection(form.changed_data)
    relinks = reconnects or (repository.write_mode == WriteMode.PULL_REQUEST and not link_of(repository))
    earlier_link = link_of(repository)
    if relinks:
        relink(repository, github)
    link = link_of(repository)
    if not form.data.get("write_mode") and link:
        repository.write_mode = WriteMode.PULL_REQUEST
    if reconnects:
        heads = list_heads(remote_of(repository))
        if heads.commits:
            repository.default_branch = find_default_branch(repository, heads)
            if github and link and earlier_link and link.github_id != earlier_link.github_id:
                # Picking the repository that took the name on GitHub confirms its history.
                repository.known_commits = [heads.commits[repository.default_branch]]
    with transaction.atomic():
        if reconnects and not is_new:
            _require_same_address(repository, form)
        form.save_changes()
        if relinks:
            store_link(repository, link)
        resume_publish(repository)
        if not is_new and repository.name != form.initial["name"]:
            audit_rename(by, repository, old_name=form.initial["name"])
        changed = "" if is_new else f"Changed: {', '.join(form.changed_data) or 'nothing'}. "
        action = "repository connected" if is_new else "repository changed"
        audit(by, action, repository.url, repository=repository, note=changed + _describe_access(repository))
    return repository


def remove_repository(repository: Repository, *, by: Actor) -> None:
    """Forgets all that Signbook knows of it. The repository itself is not touched."""
    require_admin(by)
    folder = mirror_folder(repository)
    with transaction.atomic():
        # Waits for a sync's transaction, which would otherwise add rows behind the deletion.
        Repository.objects.select_for_update().filter(pk=repository.pk).exists()
        audit(by, "repository removed", repository.url, repository=repository)
        Job.objects.filter(key=repository.job_key, state=State.QUEUED).delete()
        repository.delete()
    shutil.rmtree(folder, ignore_errors=True)


def _require_same_address(repository: Repository, form: RepositoryForm) -> None:
    """Two saves at once must not pair one's credentials with the other's server."""
    stored = Repository.objects.select_for_update().filter(pk=repository.pk).first()
    if stored and stored.address_and_credentials != form.stored_address_and_credentials:
        raise OutOfDate(f"Somebody just changed the address or credentials of {stored}. Nothing was saved.")


def _describe_access(repository: Repository) -> str:
    groups = ", ".join(group.name for group in repository.groups.all()) or "admins only"
    audience = groups if repository.restricted else "all members"
    return f"Write mode: {repository.write_mode}. Visible to: {audience}."
