"""Finds the events that channels are told about, and words them. `core.alerts` sends them."""
