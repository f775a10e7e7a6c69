"""Epics: what the failures of a group of stories add up to."""
