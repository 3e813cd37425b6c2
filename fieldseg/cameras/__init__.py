"""Where frames come from: one protocol, and one file per kind of camera."""
