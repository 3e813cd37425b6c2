"""Crop rows from the mask stream. `docs/rows.md` is the reference."""
