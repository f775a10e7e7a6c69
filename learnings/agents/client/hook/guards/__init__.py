"""Guards on a developer's machine, for any agent: the local copy, the decision, and lifts."""
