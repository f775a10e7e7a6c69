"""Signing in with a password, resetting it, and creating the first admin."""
