"""Keeps records in step with a repository's files: sync reads them, and publishing writes them."""
