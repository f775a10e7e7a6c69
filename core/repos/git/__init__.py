"""Runs git against a remote and its local mirror. No Django here."""
