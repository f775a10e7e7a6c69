"""Alert channels, and sending to Slack, e-mail and webhooks."""
