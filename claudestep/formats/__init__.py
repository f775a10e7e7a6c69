"""What ClaudeStep and ClaudeChain write, read from bytes into typed values. No Django here."""
