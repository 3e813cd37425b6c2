"""A seeded, endless field with known truth, for running and testing without a camera."""
