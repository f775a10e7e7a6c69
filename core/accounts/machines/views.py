"""The pages on which members confirm a login, and see their machines."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of
from core.accounts.machines.logins import answer_login, find_login
from core.accounts.machines.services import revoke_machine, visible_machines
from core.accounts.models import MachineLogin
from core.errors import Refused
from core.pages.forms import Styled
from core.pages.rendering import redirect_back, render_page


class CodeForm(Styled, forms.Form):
    code = forms.CharField(
        label="The code that your terminal shows",
        max_length=40,
        widget=forms.TextInput(attrs={"autofocus": True, "autocomplete": "off", "placeholder": "XXXX-XXXX"}),
    )
    answer = forms.ChoiceField(choices=MachineLogin.Answer.choices, required=False, widget=forms.HiddenInput)


def list_machines(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {"title": "Your machines", "machines": visible_machines(actor).filter(member=actor.member)}
    return render_page(request, "accounts/machines.html", context)


@never_cache
def confirm_machine(request: HttpRequest) -> HttpResponse:
    """Asks for the code, then shows which machine it belongs to, and only then takes the answer."""
    actor, login = actor_of(request), None
    form = CodeForm(request.POST or None, initial={"code": request.GET.get("code", "")})
    if form.is_valid():
        try:
            login = find_login(request, form.cleaned_data["code"], by=actor)
        except Refused as refusal:
            form.add_error("code", str(refusal))
    if login and (answer := form.cleaned_data["answer"]):
        answer_login(login, MachineLogin.Answer(answer), by=actor)
        context = {"title": "Sign a machine in", "login": login, "answer": answer}
    else:
        context = {"title": "Sign a machine in", "login": login, "form": form}
    return render_page(request, "accounts/confirm_machine.html", context)


@require_POST
def sign_out_machine(request: HttpRequest, token_id: int) -> HttpResponse:
    machine = revoke_machine(token_id, by=actor_of(request))
    messages.success(request, f"{machine} is signed out, and can no longer send or read anything.")
    return redirect_back(request)
