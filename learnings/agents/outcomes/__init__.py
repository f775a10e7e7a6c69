"""Whether a sign's failure has been seen less often since it was applied."""
