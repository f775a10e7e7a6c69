"""Pages, API and command for projects. They are here because a project's cost includes its sessions."""
