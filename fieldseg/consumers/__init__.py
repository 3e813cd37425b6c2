"""Programs that act on the mask stream, each in a process of its own."""
