"""Reads agents' files as events. Each agent's format is known only to its own folder here."""
