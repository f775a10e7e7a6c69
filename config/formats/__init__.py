"""How pages show dates."""
