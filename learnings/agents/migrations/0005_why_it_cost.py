from django.apps.registry import Apps
from django.db import migrations, models

import core.money


def mark_costs_outdated(apps: Apps, schema_editor: object) -> None:
    apps.get_model("agents", "Session").objects.update(cost_outdated=True)


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_session_agent"),
        ("repos", "0004_sign_style"),
        ("signs", "0006_corrections"),
    ]

    operations = [
        migrations.AddField(
            model_name="charge",
            name="new_context_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="output_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="rereading_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="rewriting_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="subagents_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="failure",
            name="cost_usd",
            field=core.money.DollarsField(
                editable=False,
                help_text="Of the calls from it to its fix. See `cost.mistakes`.",
                null=True,
                verbose_name="cost",
            ),
        ),
        migrations.AddField(
            model_name="failure",
            name="drafts",
            field=models.ManyToManyField(
                help_text="Those that rest on it.", related_name="+", to="signs.sign"
            ),
        ),
        migrations.AddField(
            model_name="failure",
            name="fix_message",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="failure",
            name="message",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="failure",
            name="seconds",
            field=models.PositiveIntegerField(default=0, help_text="The working time of those calls."),
        ),
        migrations.AddField(
            model_name="message",
            name="compacted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="message",
            name="prompted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="message",
            name="thread",
            field=models.CharField(max_length=200, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="calls",
            field=models.PositiveIntegerField(default=0, help_text="To a model, in the main thread."),
        ),
        migrations.AddField(
            model_name="session",
            name="carrying_usd",
            field=core.money.DollarsField(
                editable=False,
                help_text="What 1,000 more tokens of instructions would have cost it.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="compactions",
            field=models.PositiveIntegerField(help_text="Null if its sender did not tell.", null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="mean_context",
            field=models.BigIntegerField(default=0, help_text="The tokens that those calls read."),
        ),
        migrations.AddField(
            model_name="session",
            name="new_context_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="output_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="rereading_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="rewriting_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="subagents_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="title",
            field=models.CharField(blank=True, help_text="Only if its person sent it.", max_length=200),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("calls__gte", 50), ("mean_context__gte", 100000)),
                fields=["repository", "started_at"],
                name="long_session",
            ),
        ),
        migrations.RunPython(mark_costs_outdated, migrations.RunPython.noop),
    ]
