"""The command line. Each command is a function that calls the library and writes the result."""
