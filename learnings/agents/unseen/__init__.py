"""The signs that Codex never sees, because it reads only AGENTS.md."""
