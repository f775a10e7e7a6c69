"""Only ClaudeStep's pull requests were kept so far, so the next sync reads GitHub's list from its start."""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def forget_cursors(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    cursors = apps.get_model("github", "Cursor").objects.using(schema_editor.connection.alias)
    cursors.filter(feed="/pulls").delete()


class Migration(migrations.Migration):
    dependencies = [("github", "0002_listed_pull_requests")]

    operations = [migrations.RunPython(forget_cursors, migrations.RunPython.noop)]
