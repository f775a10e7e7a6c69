"""Badges and costs for the pages of projects."""
