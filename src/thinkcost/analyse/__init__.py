"""Statistics on the table of responses. Knows no files."""
