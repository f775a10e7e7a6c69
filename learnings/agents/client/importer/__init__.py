"""`signbook import`."""
