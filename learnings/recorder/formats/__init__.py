"""The recorder's files, as pure functions between bytes and typed values. No Django."""
