"""What GitHub's API adds to git: connections, Signbook's pull request, webhooks and readers."""
