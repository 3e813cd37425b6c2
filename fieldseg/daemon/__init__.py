"""The live pipeline, and replay to files and subscribers."""
