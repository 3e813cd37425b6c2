"""A read-only page that shows what the camera sees, and how the daemon is doing."""
