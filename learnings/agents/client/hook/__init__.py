"""The Claude Code hook, on a developer's machine. Each module imports only what its event needs."""
