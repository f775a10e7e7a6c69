"""What the other apps build on: accounts, jobs, repositories, alerts, pages and text."""
