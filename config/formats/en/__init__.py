"""Date formats for English, the only language."""
