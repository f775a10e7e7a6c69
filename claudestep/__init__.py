"""Projects, tasks, pull requests and AI operations, as ClaudeStep and ClaudeChain record them."""
