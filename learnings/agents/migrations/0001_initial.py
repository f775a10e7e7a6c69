import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.money


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recorder", "0001_initial"),
        ("repos", "0001_initial"),
        ("signs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Outcome",
            fields=[
                (
                    "sign",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="outcome",
                        serialize=False,
                        to="signs.sign",
                    ),
                ),
                (
                    "patterns",
                    models.JSONField(
                        default=list, help_text="The ids of those that it had when it was applied."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("collecting", "collecting"),
                            ("no baseline", "no baseline"),
                            ("seen less often", "seen less often"),
                            ("no clear change", "no clear change"),
                            ("never loaded", "never loaded"),
                        ],
                        max_length=20,
                    ),
                ),
                ("before", models.PositiveIntegerField()),
                ("before_affected", models.PositiveIntegerField()),
                ("since", models.PositiveIntegerField()),
                ("since_affected", models.PositiveIntegerField()),
                ("needed", models.PositiveIntegerField(help_text="Sessions since, at which it is judged.")),
                (
                    "left_out",
                    models.PositiveIntegerField(
                        help_text="Sessions since that are known not to have had it."
                    ),
                ),
                ("applied_at", models.DateTimeField()),
                ("days_per_bar", models.PositiveIntegerField()),
                ("bars", models.JSONField(default=list)),
                ("measured_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(help_text="As the sessions show it.", max_length=200, unique=True),
                ),
                (
                    "input",
                    models.DecimalField(
                        decimal_places=6,
                        help_text="Dollars per million tokens.",
                        max_digits=10,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="input",
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=6,
                        help_text="Dollars per million tokens.",
                        max_digits=10,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="output",
                    ),
                ),
                (
                    "cache_write",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="If empty, 1.25 times the input.",
                        max_digits=10,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="cache write",
                    ),
                ),
                (
                    "cache_write_1h",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="If empty, twice the input.",
                        max_digits=10,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="one-hour cache write",
                    ),
                ),
                (
                    "cache_read",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="If empty, a tenth of the input.",
                        max_digits=10,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="cache read",
                    ),
                ),
            ],
            options={
                "verbose_name": "model price",
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("sender", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="repos.repository"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tokens_input", models.BigIntegerField(default=0)),
                ("tokens_output", models.BigIntegerField(default=0)),
                ("tokens_cache_write", models.BigIntegerField(default=0)),
                ("tokens_cache_read", models.BigIntegerField(default=0)),
                ("cost_usd", core.money.DollarsField(editable=False, null=True, verbose_name="cost")),
                (
                    "lower_bound",
                    models.BooleanField(default=False, help_text="Some message's output was not final."),
                ),
                ("key", models.CharField(max_length=200, verbose_name="session id")),
                (
                    "headless",
                    models.BooleanField(default=False, help_text="Read from a stream or an action file."),
                ),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("ended_at", models.DateTimeField(verbose_name="ended")),
                (
                    "dated",
                    models.BooleanField(default=True, help_text="False if both times are only the file's."),
                ),
                ("branch", models.CharField(blank=True, max_length=200)),
                ("pull_request", models.PositiveIntegerField(null=True)),
                (
                    "pull_request_stated",
                    models.BooleanField(default=False, help_text="False if the branch told it."),
                ),
                ("run_id", models.CharField(blank=True, max_length=200, verbose_name="workflow run")),
                ("outcome", models.CharField(blank=True, max_length=200)),
                (
                    "unpriced",
                    models.BooleanField(
                        default=False, help_text="The cost leaves out a model with no price."
                    ),
                ),
                ("failures_real", models.PositiveIntegerField(default=0)),
                ("failures_check", models.PositiveIntegerField(default=0)),
                ("failures_blocked", models.PositiveIntegerField(default=0)),
                ("failures_ignored", models.PositiveIntegerField(default=0)),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="repos.repository",
                    ),
                ),
            ],
            options={
                "ordering": ["-started_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("report", models.JSONField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="agents.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("model", models.CharField(max_length=200)),
                ("at", models.BigIntegerField(null=True)),
                ("branch", models.CharField(blank=True, max_length=200)),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("cache_write_1h", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("searches", models.BigIntegerField()),
                ("finished", models.BooleanField()),
                ("streamed", models.BooleanField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="agents.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("real", "real"),
                            ("check", "check"),
                            ("blocked", "blocked"),
                            ("ignored", "ignored"),
                        ],
                        max_length=10,
                    ),
                ),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("command", models.TextField(blank=True)),
                ("error", models.TextField()),
                ("at", models.DateTimeField(null=True)),
                ("branch", models.CharField(blank=True, max_length=200)),
                ("position", models.BigIntegerField(default=0)),
                ("subagent", models.BooleanField(default=False)),
                ("fix", models.JSONField(null=True)),
                ("teaches", models.BooleanField(default=False, help_text="A sign can be drafted from it.")),
                (
                    "refusal",
                    models.CharField(
                        blank=True, help_text="For a block: what refused the call.", max_length=20
                    ),
                ),
                (
                    "rule",
                    models.CharField(
                        blank=True, help_text="For a block: its permission rule.", max_length=200
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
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
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="agents.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Charge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tokens_input", models.BigIntegerField(default=0)),
                ("tokens_output", models.BigIntegerField(default=0)),
                ("tokens_cache_write", models.BigIntegerField(default=0)),
                ("tokens_cache_read", models.BigIntegerField(default=0)),
                ("cost_usd", core.money.DollarsField(editable=False, null=True, verbose_name="cost")),
                (
                    "lower_bound",
                    models.BooleanField(default=False, help_text="Some message's output was not final."),
                ),
                ("day", models.DateField(help_text="In the configured time zone.")),
                ("model", models.CharField(max_length=200)),
                ("branch", models.CharField(blank=True, max_length=200)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("reported", "Reported by Claude Code"),
                            ("estimated", "Priced from tokens"),
                            ("unpriced", "Unpriced"),
                        ],
                        max_length=10,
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
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="charges",
                        to="agents.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Loaded",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session_key", models.CharField(max_length=200)),
                (
                    "from_start",
                    models.BooleanField(
                        default=False, help_text="Only then does a missing sign mean anything."
                    ),
                ),
                ("signs", models.JSONField(default=list, help_text="The ids in the markers.")),
                ("files", models.JSONField(default=list)),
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
                "constraints": [
                    models.UniqueConstraint(
                        fields=("repository", "session_key"), name="one_loading_per_session"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["repository", "started_at"], name="session_by_time"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["repository", "branch"], name="session_by_branch"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["repository", "pull_request"], name="session_by_pull_request"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["repository", "run_id"], name="session_by_run"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("repository", "key"), name="one_session_per_id"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("session", "key"), name="one_result_per_id"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("key", "session"), name="one_message_per_session"),
        ),
        migrations.AddIndex(
            model_name="failure",
            index=models.Index(fields=["repository", "kind", "teaches"], name="failure_by_kind"),
        ),
        migrations.AddConstraint(
            model_name="failure",
            constraint=models.UniqueConstraint(fields=("repository", "key"), name="one_failure_per_call"),
        ),
        migrations.AddIndex(
            model_name="charge",
            index=models.Index(fields=["repository", "day"], name="charge_by_day"),
        ),
    ]
