"""Brings signs up to date with the backlog and the instruction files on the default branch."""
