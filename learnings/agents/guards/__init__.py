"""Guards on the server: what the hook is given and reports, the counts, and suggested guards."""
