"""Coding agents' sessions: their cost and failures, the signs drafted from them, and whether signs help."""
