from django.apps import apps
from django.urls import path

from core.accounts.login import views as login_views
from core.accounts.login.first_run import first_run
from core.accounts.machines import views as machine_views
from core.accounts.members import views as member_views

urlpatterns = [
    path("welcome/<str:code>/", first_run, name="first-run"),
    path("invite/", member_views.new_invitation, name="invite"),
    path("join/<str:code>/", member_views.join, name="join"),
    path("forgot-password/", login_views.forgot_password, name="forgot-password"),
    path("reset-password/<uidb64>/<token>/", login_views.ResetPassword.as_view(), name="reset-password"),
    path("members/<int:member_pk>/", member_views.show_member, name="member"),
    path("members/<int:member_pk>/deactivate/", member_views.deactivate, name="member-deactivate"),
    path("members/<int:member_pk>/reactivate/", member_views.reactivate, name="member-reactivate"),
    path("members/<int:member_pk>/reset-link/", member_views.reset_link, name="member-reset-link"),
    path("device/", machine_views.confirm_machine, name="confirm-machine"),
    path("machines/", machine_views.list_machines, name="machines"),
    path("machines/<int:token_id>/sign-out/", machine_views.sign_out_machine, name="machine-sign-out"),
]
if apps.is_installed("allauth"):
    from core.accounts.sso import views as sso

    urlpatterns += [
        path("sso/<str:provider_id>/", sso.start, name="sso"),
        path("sso/<str:provider_id>/callback/", sso.callback, name="sso-callback"),
    ]
