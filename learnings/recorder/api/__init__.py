from ninja import Router

from learnings.recorder.api import cascades, patterns, records, sharing

router = Router()
for part in (records, patterns, cascades, sharing):
    router.add_router("", part.router)
