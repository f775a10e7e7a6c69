"""Ties the cost of sessions to the team's ordinary pull requests, by branch and time."""
