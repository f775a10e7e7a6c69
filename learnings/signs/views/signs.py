"""The pages outside the queue: adding a sign, copying one, and deciding on many at once."""

import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.accounts.actors import actor_of, require_reviewer
from core.errors import Refused
from core.pages.once import once
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from core.text.wording import count
from learnings.signs.forms import NewSignForm, QueueFilter
from learnings.signs.queries import visible_file, visible_sign, visible_signs
from learnings.signs.review import adding
from learnings.signs.review.corrections import correction_form_values
from learnings.signs.review.decisions import MOST_AT_ONCE, Verdict, decide_all, reason_to_skip

NUMBER = r"\d{1,17}"


def add(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    require_reviewer(actor)
    repositories = visible_repositories(request)
    initial = {"repository": request.GET.get("repo", "")}
    file_pk, line = (re.fullmatch(NUMBER, request.GET.get(name, "")) for name in ("file", "line"))
    if file_pk and line and request.method != "POST":
        file = visible_file(request, int(file_pk[0]))
        initial = {"repository": file.repository.name, **correction_form_values(file, int(line[0]))}
    form = NewSignForm(request.POST or None, initial=initial, repositories=repositories)
    if form.is_valid():
        try:
            with once(request, otherwise="review"):
                return redirect(adding.add_sign(by=actor, **form.cleaned_data))
        except Refused as refusal:
            form.add_error(None, str(refusal))
    title = "Correct a rule" if form.is_correction else "Add a sign"
    return render_page(
        request, "signs/add.html", {"title": title, "form": form, "repositories": repositories}
    )


def copy(request: HttpRequest, sign_pk: int) -> HttpResponse:
    sign, actor = visible_sign(request, sign_pk), actor_of(request)
    require_reviewer(actor)
    others = visible_repositories(request).exclude(pk=sign.repository_id)
    if request.method != "POST":
        return render_page(
            request, "signs/copy.html", {"title": "Copy a sign", "sign": sign, "others": others}
        )
    chosen = others.filter(name__in=request.POST.getlist("to"))
    if not chosen:
        raise Refused("Choose at least one repository.")
    for repository in chosen:
        try:
            adding.copy_sign(sign, repository, by=actor)
            messages.success(request, f"Copied to {repository}, where it waits for review.")
        except Refused as refusal:
            messages.warning(request, str(refusal))
    return redirect(sign)


def decide_many(request: HttpRequest) -> HttpResponse:
    """Shows the signs in full first. The form carries their revisions, so only what was seen is decided."""
    require_reviewer(actor_of(request))
    verdict: Verdict = "reject" if request.GET.get("verdict") == "reject" else "approve"
    if request.method == "POST" and _decide(request, verdict):
        return redirect("review")
    signs = QueueFilter(request.GET).apply(visible_signs(request))
    if "signs" in request.GET:
        signs = signs.filter(pk__in=re.findall(NUMBER, request.GET["signs"])[:MOST_AT_ONCE])
    judged = [
        (sign, reason_to_skip(sign, verdict)) for sign in signs.select_related("repository")[:MOST_AT_ONCE]
    ]
    context = {
        "title": f"{verdict.capitalize()} signs",
        "verdict": verdict,
        "reason": request.POST.get("reason", ""),
        "unticked": {sign.pk for sign, _ in judged} - _ticked(request).keys() if request.POST else (),
        "ready": [sign for sign, reason in judged if not reason],
        "left": [(sign, reason) for sign, reason in judged if reason],
        "beyond": signs.count() - len(judged),
    }
    return render_page(request, "signs/bulk.html", context)


def _ticked(request: HttpRequest) -> dict[int, int]:
    """Each ticked sign's key, with the revision that was shown."""
    pairs = re.findall(f"({NUMBER}):({NUMBER})", " ".join(request.POST.getlist("sign")))
    return {int(pk): int(revision) for pk, revision in pairs}


def _decide(request: HttpRequest, verdict: Verdict) -> bool:
    """Says whether any sign was decided."""
    seen = _ticked(request)
    chosen = [(sign, seen[sign.pk]) for sign in visible_signs(request).filter(pk__in=seen)]
    tally = decide_all(chosen, verdict, by=actor_of(request), reason=request.POST.get("reason", ""))
    messages.add_message(
        request,
        messages.SUCCESS if tally.done else messages.WARNING,
        f"{'Approved' if verdict == 'approve' else 'Rejected'} {count(len(tally.done), 'sign')}.",
    )
    for sign, reason in tally.left[:5]:
        messages.warning(request, f"{sign.ref} was left as it is. {reason}")
    if len(tally.left) > 5:
        messages.warning(request, f"{len(tally.left) - 5} more were left as they are.")
    return bool(tally.done)
