"""The command line: thin calls of the library."""
