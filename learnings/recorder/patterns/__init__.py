"""Patterns: the failures of one repository that have one cause."""
