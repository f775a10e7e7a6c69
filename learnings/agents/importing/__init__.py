"""The side of an import that runs where the transcripts lie. Nothing here imports Django."""
