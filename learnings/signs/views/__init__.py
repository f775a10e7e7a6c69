"""The pages for signs."""
