import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.money


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("claudestep", "0001_initial"),
        ("recorder", "0001_initial"),
        ("repos", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Build",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rollup_build",
                        serialize=False,
                        to="repos.repository",
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("time_zone", models.CharField(max_length=100)),
                ("has_pull_requests", models.BooleanField()),
                ("patterns_checked_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="PatternMark",
            fields=[
                (
                    "pattern",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rollup_mark",
                        serialize=False,
                        to="recorder.pattern",
                    ),
                ),
                ("occurrences", models.PositiveIntegerField()),
                ("last_seen", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ProjectProgress",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="claudestep.project",
                    ),
                ),
                ("total", models.PositiveIntegerField(verbose_name="tasks")),
                ("completed", models.PositiveIntegerField()),
                ("open_pulls", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("touched", models.JSONField()),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Expense",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("model", models.TextField(blank=True)),
                (
                    "reviewer",
                    models.TextField(blank=True, help_text="In lower case, as GitHub ignores case."),
                ),
                ("type", models.TextField(blank=True)),
                (
                    "part",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("merged", "Merged"),
                            ("open", "Open"),
                            ("abandoned", "Abandoned"),
                            ("sessions", "Sessions"),
                            ("apart", "CI sessions that may overlap"),
                            ("covered", "Sessions counted by their operations"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "work",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("first", "First attempts"),
                            ("retry", "Retries"),
                            ("refinement", "Refinement"),
                        ],
                        max_length=10,
                    ),
                ),
                ("cost_usd", core.money.DollarsField(editable=False, null=True)),
                ("tokens_input", models.BigIntegerField()),
                ("tokens_output", models.BigIntegerField()),
                ("tokens_cache_read", models.BigIntegerField()),
                ("tokens_cache_write", models.BigIntegerField()),
                ("milliseconds", models.BigIntegerField()),
                ("run_id", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.project",
                    ),
                ),
                (
                    "pull",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.pullrequest",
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
                (
                    "session",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agents.session",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["day", "repository"], name="expense_by_day"),
                    models.Index(fields=["project", "day"], name="expense_by_project"),
                    models.Index(fields=["reviewer", "day"], name="expense_by_reviewer"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Finish",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("model", models.TextField(blank=True)),
                (
                    "reviewer",
                    models.TextField(blank=True, help_text="In lower case, as GitHub ignores case."),
                ),
                ("merged", models.BooleanField()),
                ("completes_task", models.BooleanField()),
                (
                    "attempts",
                    models.PositiveIntegerField(help_text="Itself, and if merged its failed attempts."),
                ),
                (
                    "cost_usd",
                    core.money.DollarsField(editable=False, help_text="Of all its attempts.", null=True),
                ),
                ("cost_is_whole", models.BooleanField()),
                ("seconds", models.BigIntegerField(help_text="From opening to merge.", null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.project",
                    ),
                ),
                (
                    "pull",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.pullrequest",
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
            options={
                "indexes": [
                    models.Index(
                        fields=["day", "repository", "merged", "cost_usd", "seconds"], name="finish_by_day"
                    ),
                    models.Index(fields=["project", "day"], name="finish_by_project"),
                    models.Index(fields=["reviewer", "day"], name="finish_by_reviewer"),
                    models.Index(fields=["cost_usd"], name="finish_by_cost"),
                ],
            },
        ),
        migrations.CreateModel(
            name="FinishSum",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("model", models.TextField(blank=True)),
                (
                    "reviewer",
                    models.TextField(blank=True, help_text="In lower case, as GitHub ignores case."),
                ),
                ("days", models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")),
                ("facet", models.CharField(help_text="Which columns it is grouped by.", max_length=10)),
                ("merged", models.BigIntegerField()),
                ("abandoned", models.BigIntegerField()),
                ("tasks_completed", models.BigIntegerField()),
                ("without_cost", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.project",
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
            options={
                "indexes": [
                    models.Index(
                        fields=["facet", "days", "day", "repository", "project"], name="finishes_by_facet"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="MergeSample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("days", models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")),
                ("model", models.TextField(blank=True)),
                ("costs", models.BinaryField(help_text="In billionths of a dollar.")),
                ("seconds", models.BinaryField()),
                ("attempts", models.BinaryField()),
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
            options={
                "indexes": [models.Index(fields=["days", "day", "repository"], name="sample_by_day")],
            },
        ),
        migrations.CreateModel(
            name="PatternHit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("days", models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")),
                ("sessions", models.PositiveIntegerField()),
                (
                    "pattern",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="recorder.pattern"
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
            options={
                "indexes": [
                    models.Index(
                        fields=["days", "day", "repository", "pattern", "sessions"], name="hit_by_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SpendSum",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("model", models.TextField(blank=True)),
                (
                    "reviewer",
                    models.TextField(blank=True, help_text="In lower case, as GitHub ignores case."),
                ),
                ("type", models.TextField(blank=True)),
                (
                    "part",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("merged", "Merged"),
                            ("open", "Open"),
                            ("abandoned", "Abandoned"),
                            ("sessions", "Sessions"),
                            ("apart", "CI sessions that may overlap"),
                            ("covered", "Sessions counted by their operations"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "work",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("first", "First attempts"),
                            ("retry", "Retries"),
                            ("refinement", "Refinement"),
                        ],
                        max_length=10,
                    ),
                ),
                ("cost_usd", core.money.DollarsField(editable=False, null=True)),
                ("tokens_input", models.BigIntegerField()),
                ("tokens_output", models.BigIntegerField()),
                ("tokens_cache_read", models.BigIntegerField()),
                ("tokens_cache_write", models.BigIntegerField()),
                ("milliseconds", models.BigIntegerField()),
                ("days", models.PositiveSmallIntegerField(help_text="How many it covers, from `day` on.")),
                ("facet", models.CharField(help_text="Which columns it is grouped by.", max_length=10)),
                ("merged_usd", core.money.DollarsField(editable=False, null=True)),
                ("open_usd", core.money.DollarsField(editable=False, null=True)),
                ("abandoned_usd", core.money.DollarsField(editable=False, null=True)),
                ("sessions_usd", core.money.DollarsField(editable=False, null=True)),
                ("entries", models.BigIntegerField()),
                ("without_cost", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="claudestep.project",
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
            options={
                "indexes": [
                    models.Index(
                        fields=["facet", "days", "day", "repository", "project"], name="spend_by_facet"
                    )
                ],
            },
        ),
    ]
