from django.dispatch import Signal

charges_changed = Signal()
"""Sent in the transaction, with `repository_id` and the `days` whose charges or their sessions changed."""
