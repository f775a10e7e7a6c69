"""The Django project: settings, URLs, the API root, Celery and the `signbook` command."""
