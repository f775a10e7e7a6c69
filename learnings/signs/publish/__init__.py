"""Puts reviewers' decisions in the repository, as a commit or a pull request."""
