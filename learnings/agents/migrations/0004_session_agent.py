from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0003_lessons"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="agent",
            field=models.CharField(
                choices=[("claude", "Claude Code"), ("codex", "Codex")], default="claude", max_length=20
            ),
        ),
    ]
