"""Signs: reading them from a repository, reviewing them, and publishing the decisions."""
