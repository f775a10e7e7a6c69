"""Guards: the command words that a reviewer ties to a sign, and what happened when agents typed them."""
