"""What an error's text alone says: its key line, fingerprint and category. It needs no Django or pydantic."""
