"""What the browser pages share: the server, its access rules and the look."""
