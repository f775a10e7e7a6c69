import shutil
import sys
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db.migrations.loader import MigrationLoader

from core.jobs import migrations

NEXT_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("jobs", "{last}")]
    operations = [
        migrations.AddField("job", "attempts", models.IntegerField(null=True)),
        migrations.RunSQL("UPDATE jobs_job SET attempts = 5 - attempts_left", migrations.RunSQL.noop),
    ]
"""


@pytest.fixture
def own_folder(transactional_db, settings, tmp_path):
    settings.DATA_FOLDER, settings.SECRET_KEY_FILE = tmp_path, tmp_path / "secret.key"
    return tmp_path


@pytest.fixture
def install_next_release(own_folder, settings, monkeypatch):
    """Call it, and Signbook has one more migration: it adds the column `jobs_job.attempts` and fills it."""
    ((_, last),) = MigrationLoader(None).graph.leaf_nodes("jobs")
    package = shutil.copytree(Path(migrations.__file__).parent, own_folder / "code" / "next_release")
    (package / "9000_attempts.py").write_text(NEXT_MIGRATION.format(last=last))
    monkeypatch.syspath_prepend(package.parent)
    yield lambda: setattr(settings, "MIGRATION_MODULES", {"jobs": package.name})
    call_command("migrate", "jobs", last, verbosity=0)
    sys.modules.pop(package.name, None)
