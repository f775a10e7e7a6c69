from datetime import datetime

from core.accounts.actors import COMMAND_LINE
from learnings.agents.models import Price
from learnings.agents.protocol import MessageReport, SessionReport, Upload
from learnings.agents.sessions.uploads import store_upload


def import_session(
    repository, key, dollars, at="2026-03-02T09:00:00Z", model="priced", *, finished=True, **fields
):
    """A session that cost `dollars`. Any other model than `priced` has no price."""
    Price.objects.get_or_create(model="priced", input=1, output=1)
    seconds = int((datetime.fromisoformat(at) if isinstance(at, str) else at).timestamp())
    message = MessageReport(
        key=f"{key}-1", model=model, at=seconds, input=round(dollars * 10**6), finished=finished
    )
    session = SessionReport(key, started_at=seconds, messages=[message], **fields)
    store_upload(repository, Upload([session]), by=COMMAND_LINE)
