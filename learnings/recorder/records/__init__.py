"""Records: one for each failure, with its resolution and classification."""
