"""Connected repositories: who sees them, reading them (sync) and committing to them (publish)."""
