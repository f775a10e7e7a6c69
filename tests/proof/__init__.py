"""Kills Signbook at work, then checks that nothing was lost or doubled. docs/reliability.md describes it."""
