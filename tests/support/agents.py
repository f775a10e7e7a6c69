from datetime import timedelta

from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from learnings.recorder.formats.schema import Classification, Failure, Resolution
from learnings.recorder.records import recording
from learnings.recorder.records.storage import NewFailure

REFUSED = "connect ECONNREFUSED 127.0.0.1:5432"


class Agent:
    """Calls the recorder's services on one repository."""

    def __init__(self, repository):
        self.repository = repository

    def report(self, error=REFUSED, *, minutes_ago=0, key="", **context):
        failure = Failure(type="test", context={"error": error, **context})
        return NewFailure(failure, timezone.now() - timedelta(minutes=minutes_ago), key=key)

    def record(self, *args, **kwargs):
        return recording.record_failure(self.repository, self.report(*args, **kwargs), by=COMMAND_LINE)

    def fail(self, *args, **kwargs):
        return self.record(*args, **kwargs).record

    def cascades(self, *args, **kwargs):
        return self.record(*args, **kwargs).check.cascade is not None

    def resolve(self, record, action="Started the database", success=True):
        return recording.record_resolution(
            record, Resolution(action=action, success=success), by=COMMAND_LINE
        )

    def classify(self, record, **stated):
        return recording.classify(record, Classification(**stated), by=COMMAND_LINE)

    def counts(self):
        """Occurrences by title, checked against the records themselves."""
        patterns = self.repository.patterns.all()
        assert all(pattern.occurrences == pattern.records.count() for pattern in patterns)
        return {pattern.title: pattern.occurrences for pattern in patterns if pattern.occurrences}
