"""Pages are wired when the URLs load, and commands start without them."""

from django.contrib import admin
from django.db import connection
from django.urls import reverse

from claudestep.models import Project


def test_the_admin_passes_its_checks_once_the_urls_have_loaded():
    reverse("admin:index")  # `manage.py check` may come to the admin before the URLs, and find it empty.
    assert admin.site.is_registered(Project)
    assert admin.site.check(None) == []


def test_a_command_imports_no_page(installation):
    timings = installation.run("repo", "list", PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "core.repos.sync.services" in imported
    assert not imported & {"unfold.admin", "core.pages.rendering", "config.urls", "jwt"}
    assert ("psycopg" in imported) == (connection.vendor == "postgresql")
