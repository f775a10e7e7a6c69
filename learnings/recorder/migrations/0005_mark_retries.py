from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, Max, OuterRef, Subquery

RETRY = r"^((Edited|Ran|Changed|Replaced|Added|Dropped) `|The same call worked later)"
"""How an import words a retry."""


def mark_retries(apps: Apps, schema_editor: object) -> None:
    """A session's failure has the tool call's id as its key. A person may have resolved it too."""
    Pattern, Record = (apps.get_model("recorder", name) for name in ("Pattern", "Record"))
    fixed = Record.objects.filter(fixed_at__isnull=False)
    of_sessions = fixed.filter(failure__context__has_key="tool", external_key__isnull=False, session__gt="")
    of_sessions.exclude(external_key__contains=": ").filter(
        resolved_by="", earlier_resolutions=[], resolution__action__regex=RETRY
    ).update(retried=True)
    fix = Record.objects.filter(repository=OuterRef("repository"), record_id=OuterRef("resolved_by"))
    fixed.exclude(resolved_by="").filter(Exists(fix.filter(retried=True))).update(retried=True)
    reported = fixed.filter(pattern=OuterRef("pk"), retried=False).values("pattern")
    Pattern.objects.update(last_reported_fix=Subquery(reported.annotate(at=Max("fixed_at")).values("at")))


class Migration(migrations.Migration):
    dependencies = [("recorder", "0004_retries_and_checks")]

    operations = [migrations.RunPython(mark_retries, migrations.RunPython.noop)]
