"""Reads the rollouts that Codex keeps of its sessions."""
