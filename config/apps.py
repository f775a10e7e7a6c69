"""Signbook's changes to Django's own admin and auth apps."""

from django.contrib.admin import apps
from django.contrib.auth import apps as auth_apps


class AdminConfig(apps.SimpleAdminConfig):
    """Leaves finding the admin modules to `dashboard.page_wiring`."""

    default_site = "dashboard.site.Site"


class AuthConfig(auth_apps.AuthConfig):
    verbose_name = "Administration"  # Groups get the same heading as members.
