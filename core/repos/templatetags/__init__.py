"""`{% publish_state %}`, for other apps' pages."""
