"""Until the next sync, the last deliveries are the best evidence of how writes stand."""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def start_from_deliveries(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    for repository in apps.get_model("repos", "Repository").objects.using(database):
        deliveries = repository.deliveries.order_by("-id")
        if pushed := deliveries.exclude(mode="push").exclude(commit="").first():
            apps.get_model("repos", "OwnBranch").objects.using(database).create(
                repository=repository, head=pushed.commit
            )
        if last := deliveries.first():
            repository.write_error = last.error
            repository.save(update_fields=["write_error"])


class Migration(migrations.Migration):
    dependencies = [("repos", "0002_write_state_and_commit_rules")]

    operations = [migrations.RunPython(start_from_deliveries, migrations.RunPython.noop)]
