"""What a failed tool call means, what fixed it, and what it teaches. Nothing here imports Django."""
