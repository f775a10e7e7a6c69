"""Says why a session was dear, and what mistakes and instructions cost, from what `cost` has stored."""
