"""Members, roles, signing in, API tokens, encrypted credentials and the audit trail."""
