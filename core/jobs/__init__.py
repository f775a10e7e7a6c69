"""Background work that survives a crash: each job is a row in the database."""
