"""Spot spraying from the mask stream. `docs/spraying.md` is the manual."""
