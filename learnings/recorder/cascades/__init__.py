"""Cascades: one failure that keeps coming back within a run."""
