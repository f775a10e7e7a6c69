from django.contrib.admin import apps
from django.contrib.auth import apps as auth_apps


class AdminConfig(apps.AdminConfig):
    default_site = "dashboard.site.Site"


class AuthConfig(auth_apps.AuthConfig):
    verbose_name = "Administration"  # The heading over groups, as over members.
