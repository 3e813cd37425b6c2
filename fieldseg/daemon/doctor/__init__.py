"""Checks of a PC, its camera and its config, each with what to do about it."""
