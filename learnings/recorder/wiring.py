from core.repos.publishers import Publisher, register_publisher
from core.repos.sources import Source, register_source
from learnings.recorder.files import publishing, sync


def wire() -> None:
    register_source(Source("recorder", sync.wants, sync.read, parse=sync.parse))
    register_publisher(
        Publisher(
            "recorder", publishing.may_write, publishing.propose, writes_routinely=publishing.is_opted_in
        )
    )
