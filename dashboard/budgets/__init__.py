"""Monthly limits on spend."""
