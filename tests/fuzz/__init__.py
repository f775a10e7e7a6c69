"""Harnesses for scripts/fuzz. What they find becomes a plain test."""
