"""`signbook records` and `signbook patterns`."""
