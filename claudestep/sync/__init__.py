"""Stores what a sync reads from project files, the metadata branch and GitHub."""
