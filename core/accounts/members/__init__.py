"""Members, their groups, and invitations."""
