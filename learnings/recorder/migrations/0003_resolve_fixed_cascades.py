from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Max, Value
from django.db.models.functions import Greatest


def resolve_with_the_fix(apps: Apps, schema_editor: object) -> None:
    """The fix of one record of a cascade used to leave the others unresolved."""
    Pattern, Record = (apps.get_model("recorder", name) for name in ("Pattern", "Record"))
    fixes = Record.objects.filter(cascade__cleared_at__isnull=False, fixed_at__isnull=False)
    for cascade, pattern, record_id, at in list(
        fixes.order_by("fixed_at", "pk").values_list("cascade", "pattern", "record_id", "fixed_at")
    ):
        records = Record.objects.filter(pattern=pattern)
        unresolved = records.filter(cascade=cascade, fixed_at=None)
        if unresolved.update(fixed_at=Greatest("created_at", Value(at)), resolved_by=record_id):
            Pattern.objects.filter(pk=pattern).update(**records.aggregate(last_fixed=Max("fixed_at")))


class Migration(migrations.Migration):
    dependencies = [("recorder", "0002_curation")]

    operations = [migrations.RunPython(resolve_with_the_fix, migrations.RunPython.noop)]
