from django.apps import apps
from django.urls import URLPattern, URLResolver, include, path

from core.accounts.first_run import first_run
from core.accounts.views import invitations, members, passwords

urlpatterns: list[URLPattern | URLResolver] = [
    path("welcome/<str:code>/", first_run, name="first-run"),
    path("invite/", invitations.new_invitation, name="invite"),
    path("join/<str:code>/", invitations.join, name="join"),
    path("forgot-password/", passwords.forgot_password, name="forgot-password"),
    path("reset-password/<uidb64>/<token>/", passwords.ResetPassword.as_view(), name="reset-password"),
    path("members/<int:member_pk>/", members.show_member, name="member"),
    path("members/<int:member_pk>/deactivate/", members.deactivate, name="member-deactivate"),
    path("members/<int:member_pk>/reactivate/", members.reactivate, name="member-reactivate"),
    path("members/<int:member_pk>/reset-link/", members.reset_link, name="member-reset-link"),
]
if apps.is_installed("allauth"):
    urlpatterns.append(path("sso/", include("core.accounts.sso.urls")))
