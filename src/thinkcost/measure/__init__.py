"""A batch of responses in, one small row each out. Long text goes no further."""
