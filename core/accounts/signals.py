from django.dispatch import Signal

teams_changed = Signal()
"""Somebody may have joined a team."""

team_name_changed = Signal()
"""The `team` has been renamed, or is about to be deleted."""
