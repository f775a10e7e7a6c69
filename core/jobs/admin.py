from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from core.accounts.actors import actor_of, require_admin
from core.accounts.admin_base import AdminsOnly
from core.jobs.models import Job, State
from core.jobs.queueing import retry
from core.jobs.sweeping import pulse
from core.pages.templatetags.signbook import ago, badge
from core.text.wording import count

TONES: dict[str, str] = {State.RUNNING: "info", State.DONE: "good", State.FAILED: "bad"}
MODELS_BY_KEY: dict[str, type[Model]] = {}
"""For a job key such as `repository:2`, the model that its first word stands for."""


@admin.register(Job)
class JobAdmin(AdminsOnly):
    empty_message = "Syncs and writes appear here once a repository is connected."
    list_display = ["kind", "subject", "state_badge", "attempt", "when", "outcome", "retry_button"]
    list_before_template: Any = "jobs/pulse.html"
    list_filter = ["state", "kind"]
    search_fields = ["kind", "key", "error"]
    actions = ["retry_failed"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.retry_one))
        return [path("<int:job_id>/retry/", view, name="jobs_job_retry"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context: dict[str, Any] = {"pulse": pulse}
        return super().changelist_view(request, context)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist, subjects = super().get_changelist_instance(request), _subjects()
        for job in changelist.result_list:
            # A key may go on after the number, as `channel:1:test` does.
            word, number, *_ = f"{job.key}:".split(":")
            job.subject = subjects.get(f"{word}:{number}", "removed") if word in MODELS_BY_KEY else ""
        return changelist

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Job], search_term: str
    ) -> tuple[QuerySet[Job], bool]:
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        if word := search_term.strip().lower():
            found |= queryset.filter(
                key__in=[key for key, name in _subjects().items() if word in name.lower()]
            )
        return found, may_repeat

    def retry_one(self, request: HttpRequest, job_id: int) -> HttpResponse:
        require_admin(actor_of(request))
        queued = retry(get_object_or_404(Job, pk=job_id), by=actor_of(request))
        self.message_user(request, f"Queued “{queued.kind}” again.")
        return redirect("admin:jobs_job_changelist")

    @admin.display(description="For", ordering="key")
    def subject(self, job: Job) -> str:
        return str(vars(job)["subject"])

    @admin.display(description="State", ordering="state")
    def state_badge(self, job: Job) -> str:
        return badge(job.state, TONES.get(job.state, ""))

    @admin.display(description="When", ordering="run_at")
    def when(self, job: Job) -> str:
        return ago(job.finished_at or job.run_at)

    @admin.display(description="Step or cause")
    def outcome(self, job: Job) -> str:
        return job.progress if job.state == State.RUNNING else job.error

    @admin.display(description="")
    def retry_button(self, job: Job) -> str:
        if job.state != State.FAILED:
            return ""
        url = reverse("admin:jobs_job_retry", args=[job.pk])
        return format_html('<button class="sb-button" formaction="{}">Retry</button>', url)

    @admin.action(description="Retry the failed ones", permissions=["administer"])
    def retry_failed(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        queued = {retry(job, by=actor_of(request)).pk for job in jobs.filter(state=State.FAILED)}
        self.message_user(request, f"Queued {count(len(queued), 'job')}.")


def _subjects() -> dict[str, str]:
    return {
        f"{word}:{row.pk}": str(row)
        for word, model in MODELS_BY_KEY.items()
        for row in model._default_manager.all()
    }
