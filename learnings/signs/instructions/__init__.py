"""Reads and edits instruction files such as CLAUDE.md, and finds the one that a target means. No Django."""
