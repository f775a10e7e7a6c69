"""Tells the Jobs page what jobs are for, as `core.jobs` may import none of these apps."""

from core.alerts.models import Channel
from core.jobs.admin import SUBJECTS
from core.repos.models import Repository

SUBJECTS.update(repository=Repository, rollups=Repository, channel=Channel)
