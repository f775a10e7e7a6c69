"""Reads, edits and repairs `backlog.yaml`. Bytes in, values or bytes out, with no Django."""
