"""Finding and reading the picture files that users have."""
