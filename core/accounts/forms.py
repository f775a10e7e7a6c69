from django.contrib.auth.forms import AuthenticationForm

from core.pages.forms import Styled


class SignInForm(Styled, AuthenticationForm):
    """Unlike the admin's own form, it does not ask for the staff flag."""
