from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.accounts.actors import actor_of
from core.accounts.admin_base import AdminsOnly
from core.jobs.models import Job, State
from core.jobs.queueing import retry
from core.pages.templatetags.signbook import badge
from core.text.wording import count

TONES: dict[str, str] = {State.RUNNING: "info", State.DONE: "good", State.FAILED: "bad"}


@admin.register(Job)
class JobAdmin(AdminsOnly):
    empty_message = "Syncs and writes appear here once a repository is connected."
    list_display = ["kind", "key", "state_badge", "attempt", "run_at", "finished_at", "error"]
    list_filter = ["state", "kind"]
    search_fields = ["kind", "key", "error"]
    actions = ["retry_failed"]

    @admin.display(description="State", ordering="state")
    def state_badge(self, job: Job) -> str:
        return badge(job.state, TONES.get(job.state, ""))

    @admin.action(description="Retry the failed ones", permissions=["administer"])
    def retry_failed(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        queued = {retry(job, by=actor_of(request)).pk for job in jobs.filter(state=State.FAILED)}
        self.message_user(request, f"Queued {count(len(queued), 'job')}.")
