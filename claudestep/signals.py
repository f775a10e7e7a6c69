from django.dispatch import Signal

project_saved = Signal()
"""Sent in a sync's transaction, with `project` and the `pulls` and `operations` that it touched.

A changed row is listed twice: as it was, and as it is.
"""

project_renamed = Signal()
"""Sent in a sync's transaction, with the `former` project and the `project` that has taken its place."""
