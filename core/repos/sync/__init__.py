"""Reads a repository, and hands its changed files to the registered sources. It never writes."""
