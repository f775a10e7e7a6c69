"""Drafts signs from what sessions' failures teach."""
