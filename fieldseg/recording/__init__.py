"""Lossless recordings in MCAP. `docs/recording-format.md` is the reference."""
