"""The `signbook` command: its list of commands, and those that run or maintain an installation."""
