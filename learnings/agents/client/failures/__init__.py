"""What a failed tool call means and what fixed it, for any agent."""
