"""What can be told from an error's text alone. No Django and no pydantic, so the hook can use it."""
