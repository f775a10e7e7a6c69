"""Reading, redacting and showing untrusted text. None of it needs Django."""
