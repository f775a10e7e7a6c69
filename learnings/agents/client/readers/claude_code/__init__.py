"""Claude Code's transcripts, streams and result files."""
