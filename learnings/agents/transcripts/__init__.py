"""Reads transcripts where they lie and reduces them to reports. Nothing here imports Django."""
