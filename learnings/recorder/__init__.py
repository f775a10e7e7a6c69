"""Records failures, groups them into patterns, and notices when one keeps coming back."""
