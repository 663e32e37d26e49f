"""Statistics on the table of responses. Nothing here reads a file."""
