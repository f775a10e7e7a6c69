"""Puts decisions in a repository as one commit. Pages and the manual call this "writing"."""
