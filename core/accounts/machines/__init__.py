"""Members' machines: signing one in with `signbook login`, and its personal token."""
