"""Tags that give the commands with which a member joins."""
