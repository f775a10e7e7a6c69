"""What there is to tell a channel. `core.alerts` sends it."""
