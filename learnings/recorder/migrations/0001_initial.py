import uuid

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Recorder",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="recorder",
                        serialize=False,
                        to="repos.repository",
                    ),
                ),
                (
                    "origin",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, help_text="Names the repository in exports."
                    ),
                ),
                (
                    "threshold",
                    models.PositiveSmallIntegerField(
                        default=3,
                        help_text="How many unresolved similar failures in one run make a cascade.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "window_stories",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="In an epic, a run is this many of its last stories.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "window_minutes",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="With no epic and no session, a run is this many minutes.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(43200),
                        ],
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("pause_and_diagnose", "Pause and diagnose"),
                            ("warn", "Warn, and let the agent go on"),
                            ("off", "Do not look for cascades"),
                        ],
                        default="pause_and_diagnose",
                        help_text="What the reply to a recorded failure tells the agent during a cascade.",
                        max_length=20,
                    ),
                ),
                (
                    "hook_action",
                    models.CharField(
                        choices=[("warn", "Warn, and let the session go on"), ("pause", "Pause the session")],
                        default="warn",
                        help_text="What the Claude Code hook does, once, when a session runs into a cascade.",
                        max_length=10,
                    ),
                ),
                (
                    "publish",
                    models.BooleanField(
                        default=False,
                        help_text="Writes records, patterns.json and prevention-rules.md to docs/sprint-artifacts/learning/.",
                        verbose_name="publish to the repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedOrigin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.UUIDField()),
                ("name", models.TextField()),
                ("exported_at", models.DateTimeField()),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedPattern",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("shared", models.JSONField(help_text="As in the export.")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patterns",
                        to="recorder.importedorigin",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=24)),
                (
                    "pattern",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="recorder.importedpattern",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pattern",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=300)),
                (
                    "masked",
                    models.TextField(help_text="The masked error, which stands in for a missing name."),
                ),
                (
                    "category",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("syntax", "Syntax"),
                            ("logic", "Logic"),
                            ("architecture", "Architecture"),
                            ("integration", "Integration"),
                            ("environment", "Environment"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "suggested_category",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("syntax", "Syntax"),
                            ("logic", "Logic"),
                            ("architecture", "Architecture"),
                            ("integration", "Integration"),
                            ("environment", "Environment"),
                        ],
                        max_length=20,
                    ),
                ),
                ("preventable", models.BooleanField(blank=True, null=True)),
                ("prevention_rule", models.TextField(blank=True)),
                (
                    "curated",
                    models.BooleanField(
                        default=False, help_text="A reviewer edited it, so records only fill gaps."
                    ),
                ),
                ("muted", models.BooleanField(default=False)),
                ("occurrences", models.PositiveIntegerField(default=0)),
                ("first_seen", models.DateTimeField()),
                ("last_seen", models.DateTimeField()),
                ("last_fixed", models.DateTimeField(null=True)),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="absorbed",
                        to="recorder.pattern",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patterns",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cascade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "run_kind",
                    models.CharField(
                        choices=[
                            ("epic", "Epic"),
                            ("session", "Session"),
                            ("time", "Time"),
                            ("sessions", "Several sessions at once"),
                        ],
                        max_length=10,
                    ),
                ),
                ("run", models.CharField(blank=True, help_text="The epic or the session.", max_length=200)),
                ("opened_at", models.DateTimeField()),
                ("cleared_at", models.DateTimeField(db_index=True, null=True)),
                ("cleared_how", models.TextField(blank=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cascades",
                        to="repos.repository",
                    ),
                ),
                (
                    "pattern",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cascades",
                        to="recorder.pattern",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PatternKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="A fingerprint, or `name:` and a hash of the name.", max_length=24
                    ),
                ),
                ("text", models.TextField(help_text="The masked error, or the name.")),
                (
                    "reason",
                    models.CharField(
                        blank=True, help_text="Why that line of the log was chosen.", max_length=100
                    ),
                ),
                (
                    "vague",
                    models.BooleanField(
                        default=False, help_text="It names no cause, so it matches nothing elsewhere."
                    ),
                ),
                (
                    "pattern",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="recorder.pattern",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record_id", models.CharField(max_length=40, verbose_name="record")),
                (
                    "alias",
                    models.CharField(
                        blank=True, help_text="Its id in a file, if that was taken.", max_length=200
                    ),
                ),
                ("external_key", models.CharField(max_length=200, null=True)),
                ("created_at", models.DateTimeField()),
                ("failure", models.JSONField()),
                ("resolution", models.JSONField(null=True)),
                ("classification", models.JSONField(null=True)),
                ("earlier_resolutions", models.JSONField(default=list)),
                (
                    "superseded",
                    models.JSONField(
                        default=list,
                        help_text="Hashes of sections replaced in Signbook, which a stale file must not bring back.",
                    ),
                ),
                (
                    "gone",
                    models.BooleanField(
                        default=False, help_text="No file of the repository holds it any more."
                    ),
                ),
                ("id_day", models.CharField(max_length=10)),
                ("id_number", models.BigIntegerField()),
                ("fingerprint", models.CharField(max_length=24)),
                ("line", models.TextField(help_text="The telling line of the error.")),
                ("vague", models.BooleanField(default=False)),
                (
                    "grouped_by",
                    models.CharField(
                        choices=[
                            ("fingerprint", "Same fingerprint"),
                            ("name", "Names this pattern"),
                            ("person", "Moved by a reviewer"),
                        ],
                        default="fingerprint",
                        max_length=12,
                    ),
                ),
                ("epic", models.CharField(blank=True, max_length=200)),
                ("story", models.CharField(blank=True, max_length=200)),
                (
                    "session",
                    models.CharField(blank=True, help_text="Opaque to the recorder.", max_length=200),
                ),
                (
                    "category",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("syntax", "Syntax"),
                            ("logic", "Logic"),
                            ("architecture", "Architecture"),
                            ("integration", "Integration"),
                            ("environment", "Environment"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "fixed_at",
                    models.DateTimeField(
                        help_text="Set by a successful resolution.", null=True, verbose_name="fix"
                    ),
                ),
                ("failed_fixes", models.PositiveIntegerField(default=0)),
                (
                    "cascade",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="records",
                        to="recorder.cascade",
                    ),
                ),
                (
                    "pattern",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="records",
                        to="recorder.pattern",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="records",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=1024)),
                ("stated_id", models.CharField(blank=True, max_length=200)),
                ("epic", models.CharField(blank=True, help_text="The state file's epic.", max_length=200)),
                (
                    "leads",
                    models.BooleanField(
                        default=False,
                        help_text="The record's own file, and no mere echo of what Signbook published.",
                    ),
                ),
                ("failure_hash", models.CharField(max_length=16)),
                ("resolution", models.JSONField(null=True)),
                ("classification", models.JSONField(null=True)),
                ("gone", models.BooleanField(default=False)),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="recorder.record",
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="repos.repository",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Epic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("epic_id", models.CharField(max_length=200)),
                ("stories", models.JSONField(default=list)),
                ("done_at", models.DateTimeField(null=True)),
                (
                    "final_report",
                    models.JSONField(
                        help_text="The aggregate, as it stood when the epic was done.", null=True
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="epics",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("repository", "epic_id"), name="one_epic_per_id")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="importedorigin",
            constraint=models.UniqueConstraint(
                fields=("repository", "origin"), name="one_snapshot_per_origin"
            ),
        ),
        migrations.AddIndex(
            model_name="pattern",
            index=models.Index(fields=["repository", "-occurrences"], name="pattern_ranking"),
        ),
        migrations.AddConstraint(
            model_name="patternkey",
            constraint=models.UniqueConstraint(fields=("digest", "repository"), name="one_pattern_per_key"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["repository", "id_day", "id_number"], name="record_next_id"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["repository", "epic", "pattern"], name="record_epic"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["repository", "session", "pattern"], name="record_session"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["pattern", "created_at"], name="record_occurrences"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("fixed_at__isnull", False)),
                fields=["pattern", "fixed_at"],
                name="record_fixes",
            ),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(fields=("repository", "record_id"), name="one_record_per_id"),
        ),
        migrations.AddConstraint(
            model_name="record",
            constraint=models.UniqueConstraint(
                fields=("repository", "external_key"), name="one_record_per_external_key"
            ),
        ),
        migrations.AddIndex(
            model_name="sighting",
            index=models.Index(fields=["repository", "path"], name="sighting_path"),
        ),
        migrations.AddIndex(
            model_name="sighting",
            index=models.Index(fields=["repository", "stated_id"], name="sighting_id"),
        ),
    ]
