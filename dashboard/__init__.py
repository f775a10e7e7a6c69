"""What spans apps: the overview, projects' pages, reports, budgets, alerts, maintenance and the demo."""
