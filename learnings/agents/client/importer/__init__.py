"""`signbook import`: finds transcripts, reduces them to usage and failures, and uploads those."""
