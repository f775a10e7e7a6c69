"""A client for the parts of GitHub's REST API that Signbook uses. No Django here."""
