from django.db import migrations

import core.money


class Migration(migrations.Migration):
    dependencies = [
        ("rollups", "0006_people_and_agents"),
    ]

    operations = [
        migrations.AddField(
            model_name="expense",
            name="misses_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="spendsum",
            name="misses_usd",
            field=core.money.DollarsField(editable=False, null=True),
        ),
    ]
