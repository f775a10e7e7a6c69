"""API tokens. They are issued here, not in `core.accounts`, because one can be narrowed to repositories."""
