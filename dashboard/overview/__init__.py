"""The home page: what a period cost, which mistakes cost most, and what is worth doing about it."""
