"""Stops counting operations that left the metadata while their pull request stayed in it."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Exists, OuterRef, Q


def drop_corrected_operations(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    operations = apps.get_model("claudestep", "Operation").objects.filter(source="metadata")
    # One that GitHub knows is never marked gone, so only a listed operation shows that the file still has it.
    # The next sync reads every metadata file again, and settles the rest.
    has_a_listed_one = Exists(operations.filter(pull_request=OuterRef("pull_request"), gone=False))
    is_listed = Q(pull_request__gone=False, pull_request__from_github=False) | Q(has_a_listed_one)
    operations.filter(is_listed, gone=True).update(left_out="dropped")


class Migration(migrations.Migration):
    dependencies = [("claudestep", "0002_operations_left_out")]
    operations = [migrations.RunPython(drop_corrected_operations, migrations.RunPython.noop)]
